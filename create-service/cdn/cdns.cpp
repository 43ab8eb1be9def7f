#include "create-service/cdn/cdns.hpp"

#include <unistd.h>

#include <algorithm>
#include <boost/url/parse.hpp>
#include <string_view>
#include <utility>

#include "common/text.hpp"
#include "create-service/base/problem.hpp"
#include "create-service/links/domains/domains.hpp"

namespace edgelink {
namespace {

const std::vector<Vendor>& vendors() {
  static const std::vector<Vendor> kVendors{cloudflare_vendor(), fastly_vendor(),
                                            cloudfront_vendor(), bunny_vendor(),
                                            varnish_vendor(),    webhook_vendor()};
  return kVendors;
}

bool is_visible_ascii_text(std::string_view text) {
  return std::all_of(text.begin(), text.end(), [](char c) { return c > ' ' && c < 0x7F; });
}

// Returns the scheme and authority. libcurl is handed the rest as it is, valid or not.
boost::urls::url_view check_purge_url(const Settings& settings, std::string_view name,
                                      std::string_view url) {
  const auto origin =
      boost::urls::parse_uri(url.substr(0, url.find_first_of("/?#", sizeof("https://"))));
  if (!origin || (origin->scheme() != "http" && origin->scheme() != "https") ||
      origin->encoded_host().empty() || !is_visible_ascii_text(url)) {
    settings.refuse(name, "must be an http:// or https:// URL in ASCII, without spaces");
  }
  return *origin;
}

void check_vendor_fields(const Settings& table, const Vendor& vendor) {
  const std::string for_kind = " for kind \"" + std::string(vendor.kind) + "\"";
  for (const std::string_view name :
       {"id", "token", "access_key_id", "secret", "session_token", "url", "nodes"}) {
    const bool given = name == "nodes" ? !table.text_list(name).empty() : !table.text(name).empty();
    if (std::ranges::count(vendor.required, name) != 0) {
      if (!given) table.refuse(name, "is required" + for_kind);
    } else if (given && std::ranges::count(vendor.optional, name) == 0) {
      table.refuse(name, "has no meaning" + for_kind);
    }
  }
  for (const std::string_view name : {"token", "access_key_id", "session_token"}) {
    if (!is_visible_ascii_text(table.text(name)))
      table.refuse(name, "must be ASCII without spaces");
  }
  for (const std::string_view name : {"id", "name"}) {
    const std::string& text = table.text(name);
    if (text.size() > 64 || percent_encoded(text) != text) {
      table.refuse(name, "must be at most 64 letters, digits, '-', '_' or '.'");
    }
  }
  if (std::cmp_greater(table.integer("batch"), vendor.max_batch)) {
    table.refuse("batch", "must be at most " + std::to_string(vendor.max_batch) + for_kind);
  }
  if (table.is_set("ca_file") && access(table.text("ca_file").c_str(), R_OK) != 0) {
    table.refuse("ca_file", "cannot be read");
  }
}

Cdn default_cdn(std::string_view kind) {
  const Vendor& vendor = *std::ranges::find(vendors(), kind, &Vendor::kind);
  return {.name = std::string(kind),
          .vendor = &vendor,
          .batch = vendor.batch,
          .rate = *parse_rate(vendor.rate)};
}

// All but the account.
Cdn read_cdn(const Settings& table, const Domains& domains) {
  Cdn cdn = default_cdn(table.text("kind"));
  check_vendor_fields(table, *cdn.vendor);
  if (!table.text("name").empty()) cdn.name = table.text("name");
  if (table.integer("batch") > 0) cdn.batch = static_cast<std::size_t>(table.integer("batch"));
  if (table.is_set("rate")) {
    const auto rate = parse_rate(table.text("rate"));
    if (!rate) table.refuse("rate", R"(must be like "25/5s", or "unlimited")");
    cdn.rate = *rate;
  }
  try {
    for (const std::string& host : table.text_list("domains")) {
      // The domain may be added later, so an unknown one is left for `doctor` to report.
      cdn.domains.push_back(domains.key_of(host));
    }
  } catch (const Problem&) {
    table.refuse("domains", "must list host names, such as go.example");
  }
  cdn.aliases = table.boolean("aliases");
  cdn.ca_file = table.text("ca_file");
  cdn.proof = table.boolean("proof");
  if (!cdn.proof && cdn.vendor->kind != "webhook")
    table.refuse("proof", "can be false only for a webhook");
  return cdn;
}

std::string without_final_slashes(std::string url) {
  url.erase(url.find_last_not_of('/') + 1);
  return url;
}

std::vector<Cdn> read_cdn_table(const Settings& table, const Domains& domains) {
  Cdn cdn = read_cdn(table, domains);
  std::vector<Cdn> nodes;
  for (const std::string& url : table.text_list("nodes")) {
    const std::string root = without_final_slashes(url);
    const boost::urls::url_view origin = check_purge_url(table, "nodes", root);
    if (origin.buffer() != root || origin.has_userinfo() || !origin.encoded_path().empty()) {
      table.refuse("nodes", "must be like http://host:port, with nothing more");
    }
    Cdn& node = nodes.emplace_back(cdn);
    node.name += "@" + std::string(origin.encoded_authority());
    node.account.url = root;
  }
  if (!nodes.empty()) return nodes;

  const std::string url(table.text("url").empty() ? cdn.vendor->url : table.text("url"));
  check_purge_url(table, "url", url);
  cdn.account = {.url = cdn.vendor->url.empty() ? url : without_final_slashes(url),
                 .id = table.text("id"),
                 .token = table.text("token"),
                 .access_key_id = table.text("access_key_id"),
                 .secret = table.text("secret"),
                 .session_token = table.text("session_token")};
  return {cdn};
}

}  // namespace

double Cdn::refill_seconds(std::size_t tags) const {
  if (rate.is_unlimited()) return 0;
  return static_cast<double>(vendor->rate_counts_calls ? 1 : tags) *
         static_cast<double>(rate.window.count()) / static_cast<double>(rate.count);
}

std::size_t Cdn::allowed_tags(double seconds_until_full, int priority, std::size_t leading,
                              std::size_t due) const {
  if (rate.is_unlimited()) return due;
  const auto capacity = static_cast<std::size_t>(rate.count);
  const std::size_t reserve = capacity * static_cast<std::size_t>(priority) / 4;
  const bool counts_calls = vendor->rate_counts_calls;
  const std::size_t tags = counts_calls ? due : std::min(leading, capacity - reserve);
  const double tokens = static_cast<double>(capacity) - seconds_until_full / refill_seconds(1);
  return tokens >= static_cast<double>(reserve + (counts_calls ? 1 : tags)) ? tags : 0;
}

Cdns::Cdns(const Settings& settings, const Domains& domains) {
  if (const std::string& url = settings.text("purge.webhook"); !url.empty()) {
    check_purge_url(settings, "purge.webhook", url);
    all.push_back(default_cdn("webhook"));
    all.back().account = {.url = url, .secret = settings.text("purge.webhook_secret")};
  }
  for (const Settings& table : settings.tables("cdn")) {
    for (Cdn& cdn : read_cdn_table(table, domains)) {
      if (std::ranges::count(all, cdn.name, &Cdn::name) != 0) {
        table.refuse("name", "must tell this CDN from another named " + cdn.name);
      }
      all.push_back(std::move(cdn));
    }
  }
}

Setting cdn_setting() {
  std::vector<std::string_view> kinds;
  for (const Vendor& vendor : vendors()) {
    kinds.push_back(vendor.kind);
  }
  return {
      .name = "cdn",
      .type = SettingType::kTables,
      .help = "A CDN to purge. [CDNs](../guides/cdn.md) has a recipe for each kind.",
      .fields = {
          {.name = "kind", .help = "Whose API it speaks.", .required = true, .choices = kinds},
          {.name = "name",
           .help = "Names its queue, metrics and takedown row. The default is the kind."},
          {.name = "id", .help = "The zone, service, distribution or pull zone."},
          {.name = "token", .help = "For Cloudflare, Fastly and Bunny.", .secret = true},
          {.name = "access_key_id", .help = "For CloudFront."},
          {.name = "secret",
           .help = "CloudFront's secret access key, or the key that signs a webhook.",
           .secret = true},
          {.name = "session_token", .help = "For temporary AWS credentials.", .secret = true},
          {.name = "url",
           .help = "The webhook, or an API's root if it is not the vendor's own.",
           .secret = true},
          {.name = "nodes", .type = SettingType::kTextList, .help = "The URL of each Varnish."},
          {.name = "domains",
           .type = SettingType::kTextList,
           .help = "The short hosts that it serves. The default is all."},
          {.name = "aliases",
           .type = SettingType::kBoolean,
           .fallback = "true",
           .help = "Whether a new alias purges the 404 that the CDN may hold."},
          {.name = "proof",
           .type = SettingType::kBoolean,
           .fallback = "true",
           .help = "False for a webhook that only wants to know. It gets each change once, and "
                   "holds no proof open."},
          {.name = "batch",
           .type = SettingType::kInteger,
           .fallback = "0",
           .help = "The most tags in a call. 0 takes the kind's default."},
          {.name = "rate", .help = "The account's purge limit, if it is not the kind's default."},
          {.name = "ca_file", .help = "The roots that verify it, if not the system's."}}};
}

}  // namespace edgelink
