#pragma once

#include <algorithm>
#include <array>
#include <cstdint>
#include <memory>
#include <optional>
#include <set>
#include <string>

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

// A setting that a block takes from the one around it, unless it has its own.
template <typename T>
class Inherited {
 public:
  explicit Inherited(T initial = {}) : value_(std::move(initial)) {}

  const T& operator*() const noexcept { return value_; }
  const T* operator->() const noexcept { return &value_; }

  void set(T value) {
    value_ = std::move(value);
    is_own_ = true;
  }
  void inherit(const Inherited& outer) {
    if (!is_own_) value_ = outer.value_;
  }

 private:
  T value_;
  bool is_own_ = false;
};

struct LocationConfig {
  std::set<const ngx_command_t*> given;
  // What precedes the code in a path. Empty where `edgelink` does not answer.
  Inherited<std::string> prefix;
  Inherited<std::optional<std::string>> domain;  // none: the request's host picks it
  Inherited<unsigned> status{302};
  Inherited<bool> preview{true};

  // For caches downstream, in seconds.
  Inherited<std::int64_t> max_age{0};
  Inherited<std::int64_t> s_maxage{60};
  Inherited<std::int64_t> s_maxage_limit{24 * 3600};
  Inherited<std::int64_t> negative_s_maxage{10};
  Inherited<std::int64_t> gone_s_maxage{60};
  Inherited<std::int64_t> stale_while_revalidate{0};
  Inherited<std::int64_t> stale_if_error{0};
  Inherited<CdnProfile> cdn{kCdnProfiles[0]};
  Inherited<bool> cdn_ignores_query{false};
  Inherited<std::string> cache_status_name;

  // For the zone, in milliseconds.
  Inherited<std::int64_t> cache_ttl{3600 * 1000};
  Inherited<std::int64_t> cache_negative_ttl{10 * 1000};
  Inherited<std::int64_t> cache_stale{24 * 3600 * 1000};
  Inherited<std::int64_t> timeout{900};

  Inherited<bool> clicks{true};
  Inherited<std::string> country_header;  // lower case

  // For usual_freshness(), which most redirects have.
  std::optional<CacheHeaders> usual_headers;

  void inherit(const LocationConfig& outer) {
    using Self = LocationConfig;
    [&](auto... setting) {
      ((this->*setting).inherit(outer.*setting), ...);
    }(&Self::prefix, &Self::domain, &Self::status, &Self::preview, &Self::max_age, &Self::s_maxage,
      &Self::s_maxage_limit, &Self::cdn_ignores_query, &Self::negative_s_maxage,
      &Self::gone_s_maxage, &Self::stale_while_revalidate, &Self::stale_if_error, &Self::cdn,
      &Self::cache_status_name, &Self::cache_ttl, &Self::cache_negative_ttl, &Self::cache_stale,
      &Self::timeout, &Self::clicks, &Self::country_header);
    usual_headers.emplace(*cdn, usual_freshness());
  }

  Freshness usual_freshness() const noexcept {
    return {*max_age, *s_maxage, *stale_while_revalidate, *stale_if_error};
  }

  LookupPolicy lookup_policy() const noexcept {
    // A code that has waited in vain for a poll is looked up, and must have time left for that.
    constexpr std::int64_t kLongestPollWaitMs = 250;
    return {*cache_ttl, *cache_negative_ttl, *cache_stale,
            std::min(*timeout / 3, kLongestPollWaitMs)};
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
