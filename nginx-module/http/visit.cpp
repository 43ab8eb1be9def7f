#include "nginx-module/http/visit.hpp"

#include <algorithm>
#include <utility>

#include "common/hash.hpp"
#include "common/text.hpp"
#include "nginx-module/http/response.hpp"

namespace edgelink {
namespace {

// A CDN sets it on a background refresh, which its own log counts as a hit.
constexpr std::string_view kRefreshHeader = "edgelink-refresh";

// Browsers send one of these when they fetch a link that nobody has opened yet.
constexpr std::string_view kPurposeHeaders[] = {"sec-purpose", "purpose", "x-purpose", "x-moz"};

// The country headers that config/cdn/varnish.vcl and fastly.vcl put in an answer's key.
constexpr std::string_view kKeyedCountryHeaders[] = {"cf-ipcountry", "cloudfront-viewer-country",
                                                     "cdn-requestcountrycode", "fastly-country"};

// A bit for each length that a header of interest can have; 63 stands for all longer ones too.
constexpr std::uint64_t length_bit(std::string_view name) {
  return std::uint64_t{1} << std::min<std::size_t>(name.size(), 63);
}

constexpr std::uint64_t kKnownLengths = [] {
  std::uint64_t lengths = length_bit(kRefreshHeader);
  for (const std::string_view name : kPurposeHeaders) {
    lengths |= length_bit(name);
  }
  for (const CdnProfile& cdn : kCdnProfiles) {
    lengths |= length_bit(cdn.country_header);
  }
  return lengths;
}();

std::string_view country_header_of(const LocationConfig& location) {
  return location.country_header->empty() ? location.cdn->country_header : *location.country_header;
}

// Where neither the location nor its CDN profile names a header, any CDN's will do.
bool is_country_header(std::string_view name, std::string_view configured) {
  if (!configured.empty()) return name == configured;
  for (const CdnProfile& cdn : kCdnProfiles) {
    if (!cdn.country_header.empty() && name == cdn.country_header) return true;
  }
  return false;
}

bool announces_prefetch(std::string_view name, const ngx_str_t& value) {
  const auto starts_with = [&](std::string_view word) {
    return std::ranges::equal(view(value).substr(0, word.size()), word, {},
                              [](char c) { return ascii_lower(c); });
  };
  return std::ranges::count(kPurposeHeaders, name) > 0 &&
         (starts_with("prefetch") || starts_with("preview"));
}

std::string_view value_of(const ngx_table_elt_t* header) {
  return header != nullptr ? view(header->value) : std::string_view();
}

// The same on every edge, and unrelated between links. An IPv6 client changes the second half of
// its address by itself, and the agent tells apart people who share an address.
unsigned percentile_of(const LinkRequest& request) {
  const ngx_http_request_t* r = request.r;
  const std::string_view address = address_bytes(r);
  // A listener for both families sees an IPv4 client as an IPv6 one, whose first half is zeros.
  const bool is_ipv4 = address.starts_with(std::string_view("\0\0\0\0\0\0\0\0\0\0\xFF\xFF", 12));
  const std::uint64_t client =
      hash_bytes(is_ipv4 ? address.substr(12) : address.substr(0, 8), hash_key(request.key.key, 0));
  return hash_bytes(value_of(r->headers_in.user_agent), client) % 100;
}

}  // namespace

std::string_view address_bytes(const ngx_http_request_t* r) noexcept {
  const auto bytes_of = [](const auto& address) {
    return std::string_view(reinterpret_cast<const char*>(&address), sizeof address);
  };
  const sockaddr* client = r->connection->sockaddr;
  if (client->sa_family == AF_INET)
    return bytes_of(reinterpret_cast<const sockaddr_in*>(client)->sin_addr);
  if (client->sa_family == AF_INET6)
    return bytes_of(reinterpret_cast<const sockaddr_in6*>(client)->sin6_addr);
  return {};
}

void count_click(const LinkRequest& request, Worker& worker, std::int64_t now_ms) noexcept {
  ngx_http_request_t* r = request.r;
  const LocationConfig& location = request.location;
  if (!worker.clicks || !*location.clicks || r->method != NGX_HTTP_GET || r != r->main) return;

  const std::string_view country_header = country_header_of(location);
  Visit visit{value_of(r->headers_in.user_agent), value_of(r->headers_in.referer)};
  const std::uint64_t lengths = kKnownLengths | length_bit(country_header);
  bool is_refresh = false;
  for_each_header(r->headers_in.headers, [&](const ngx_table_elt_t& header) {
    const std::string_view name = view({header.key.len, header.lowcase_key});
    if ((length_bit(name) & lengths) == 0) return;
    is_refresh |= name == kRefreshHeader;
    visit.is_prefetch |= announces_prefetch(name, header.value);
    if (is_country_header(name, country_header)) visit.country = view(header.value);
  });
  if (is_refresh) return;
  if (visit.country.empty() && worker.config.countries) {
    visit.country = worker.config.countries->country_of(r->connection->sockaddr);
  }
  worker.clicks->count(request.key.key, visit, now_ms);
}

Visitor visitor_of(const LinkRequest& request, const Inputs& inputs, Worker& worker) noexcept {
  ngx_http_request_t* r = request.r;
  Visitor visitor;
  if (inputs.agent) visitor = worker.agents.read(value_of(r->headers_in.user_agent));
  if (inputs.address) visitor.percentile = percentile_of(request);
  if (!inputs.country && !inputs.language) return visitor;

  const std::string_view country_header = country_header_of(request.location);
  visitor.is_country_keyed =
      country_header.empty() || std::ranges::count(kKeyedCountryHeaders, country_header) > 0;
  int country_headers = 0;
  bool has_language = false;
  for_each_header(r->headers_in.headers, [&](const ngx_table_elt_t& header) {
    const std::string_view name = view({header.key.len, header.lowcase_key});
    if (is_country_header(name, country_header)) {
      visitor.country = view(header.value);
      // A CDN keys on the first header of a name, and not on their order. A visitor who sends
      // several could leave an answer under another country's key.
      if (++country_headers > 1) visitor.is_country_keyed = false;
    } else if (name == "accept-language" && !std::exchange(has_language, true)) {
      visitor.language = preferred_language(view(header.value));
    }
  });
  if (inputs.country && visitor.country.empty() && worker.config.countries) {
    visitor.country = worker.config.countries->country_of(r->connection->sockaddr);
    visitor.is_country_keyed = false;
  }
  return visitor;
}

}  // namespace edgelink
