#pragma once

#include <algorithm>
#include <array>
#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "nginx-module/backends/backend_config.hpp"
#include "nginx-module/backends/heartbeat.hpp"
#include "nginx-module/clicks/click_counter.hpp"
#include "nginx-module/clicks/country_database.hpp"
#include "nginx-module/http/cache_headers.hpp"
#include "nginx-module/lookup/lookups.hpp"
#include "nginx-module/lookup/not_found_budget.hpp"

extern "C" [[gnu::visibility("default")]] ngx_module_t ngx_http_edgelink_module;

namespace edgelink {

// What the http block says once.
struct MainConfig {
  ngx_shm_zone_t* zone = nullptr;
  ngx_shm_zone_t* domain_zone = nullptr;
  ngx_shm_zone_t* filter_zone = nullptr;
  ngx_shm_zone_t* ledger_zone = nullptr;
  ngx_shm_zone_t* shelf_zone = nullptr;
  std::int64_t longest_stale_ms = 0;  // of the locations' edgelink_cache_stale
  std::size_t zone_bytes = 0;
  std::size_t filter_bytes = 0;  // of known codes
  CacheOptions cache;
  std::string state_path;
  BackendConfig backends;
  std::string name;
  EdgeReach reach;
  std::optional<BudgetRate> not_found_budget;
  ClickOptions clicks;
  std::unique_ptr<CountryDatabase> countries;
  bool has_locations = false;
  ngx_resolver_t* resolver = nullptr;
  ngx_msec_t resolver_timeout = 0;
  std::array<ngx_int_t, 5> variable_indexes{};
};

struct LocationConfig {
  // What precedes the code in a path. Empty where `edgelink` does not answer.
  std::string prefix;
  std::optional<std::string> domain;  // none: the request's host picks it
  unsigned status = 302;
  bool preview = true;

  // For caches downstream, in seconds.
  std::int64_t max_age = 0;
  std::int64_t s_maxage = 60;
  std::int64_t s_maxage_limit = 24 * 3600;
  std::int64_t negative_s_maxage = 10;
  std::int64_t gone_s_maxage = 60;
  std::int64_t stale_while_revalidate = 0;
  std::int64_t stale_if_error = 0;
  CdnProfile cdn = kCdnProfiles[0];
  bool cdn_ignores_query = false;
  std::string cache_status_name;

  // For the zone, in milliseconds.
  std::int64_t cache_ttl = 3600 * 1000;
  std::int64_t cache_negative_ttl = 10 * 1000;
  std::int64_t cache_stale = 24 * 3600 * 1000;
  std::int64_t timeout = 900;

  bool clicks = true;
  std::string country_header;  // lower case

  // For usual_freshness(), which most redirects have.
  std::optional<CacheHeaders> usual_headers;

  // The block's own directives, and what they set.
  std::set<const ngx_command_t*> given;
  std::vector<std::function<void(LocationConfig&)>> own_settings;

  template <typename T>
  void set(T LocationConfig::* setting, const T& value) {
    own_settings.emplace_back([=](LocationConfig& block) { block.*setting = value; })(*this);
  }

  // Starts again from the settings of the block around this one, and applies its own to them.
  void inherit(const LocationConfig& outer) {
    const auto own = std::move(own_settings);
    *this = outer;
    for (const auto& apply : own) {
      apply(*this);
    }
    usual_headers.emplace(cdn, usual_freshness());
  }

  std::string_view named_country_header() const noexcept {
    return country_header.empty() ? cdn.country_header : country_header;
  }

  Freshness usual_freshness() const noexcept {
    return {max_age, s_maxage, stale_while_revalidate, stale_if_error};
  }

  LookupPolicy lookup_policy() const noexcept {
    // A code that the filter lacks waits for a poll. If none comes, a lookup still needs time.
    constexpr std::int64_t kLongestPollWaitMs = 250;
    return {cache_ttl, cache_negative_ttl, cache_stale, std::min(timeout / 3, kLongestPollWaitMs)};
  }
};

inline const LocationConfig& location_config(const ngx_http_request_t* r) noexcept {
  return *static_cast<LocationConfig*>(ngx_http_get_module_loc_conf(r, ngx_http_edgelink_module));
}

inline MainConfig& main_config(const ngx_conf_t* cf) noexcept {
  const auto* http = static_cast<ngx_http_conf_ctx_t*>(cf->ctx);
  return *static_cast<MainConfig*>(http->main_conf[ngx_http_edgelink_module.ctx_index]);
}

inline ngx_http_core_loc_conf_t& core_location(const ngx_conf_t* cf) noexcept {
  const auto* http = static_cast<ngx_http_conf_ctx_t*>(cf->ctx);
  return *static_cast<ngx_http_core_loc_conf_t*>(http->loc_conf[ngx_http_core_module.ctx_index]);
}

}  // namespace edgelink
