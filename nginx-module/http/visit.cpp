#include "nginx-module/http/visit.hpp"

#include <algorithm>

#include "common/text.hpp"
#include "nginx-module/http/response.hpp"

namespace edgelink {
namespace {

// A CDN sets this on a background refresh. The CDN's log has that click, so the edge counts none.
constexpr std::string_view kRefreshHeader = "edgelink-refresh";

// Browsers send one of these when they fetch a link that nobody has opened yet.
constexpr std::string_view kPurposeHeaders[] = {"sec-purpose", "purpose", "x-purpose", "x-moz"};

// Most headers can be passed over by the length of their name. This is the bit for one length, and
// bit 63 stands for all longer ones too.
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

bool announces_prefetch(std::string_view name, const ngx_str_t& value) {
  const auto starts_with = [&](std::string_view word) {
    return std::ranges::equal(view(value).substr(0, word.size()), word, {},
                              [](char c) { return ascii_lower(c); });
  };
  return std::ranges::count(kPurposeHeaders, name) > 0 &&
         (starts_with("prefetch") || starts_with("preview"));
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

bool is_country_header(std::string_view name, std::string_view named) noexcept {
  if (!named.empty()) return name == named;
  return !name.empty() && std::ranges::count(kCdnProfiles, name, &CdnProfile::country_header) > 0;
}

void count_click(const LinkRequest& request, Worker& worker, std::int64_t now_ms) noexcept {
  ngx_http_request_t* r = request.r;
  const LocationConfig& location = request.location;
  if (!worker.clicks || !location.clicks || r->method != NGX_HTTP_GET || r != r->main) return;
  // An error_page without "=" keeps its own status, and then nobody follows the Location.
  if (r->err_status != 0 && r->err_status / 100 != 3) return;

  const std::string_view country_header = location.named_country_header();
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

}  // namespace edgelink
