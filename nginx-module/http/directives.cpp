#include "nginx-module/http/directives.hpp"

#include <stdexcept>
#include <vector>

#include "common/text.hpp"
#include "nginx-module/http/config.hpp"
#include "nginx-module/http/directive_values.hpp"
#include "nginx-module/http/handler.hpp"
#include "nginx-module/http/metrics.hpp"
#include "nginx-module/http/shared_zone.hpp"

namespace edgelink {
namespace {

// One use of a directive.
struct Use {
  ngx_conf_t* cf;
  MainConfig& main;
  LocationConfig& location;
  std::string_view value;  // the first argument
  std::vector<std::string_view> rest;
};

using Apply = void (*)(const Use&);
enum class Repeat { kNo, kYes };

template <Apply apply, Repeat repeat>
char* run_directive(ngx_conf_t* cf, ngx_command_t* command, void* conf) noexcept {
  try {
    Use use{cf, main_config(cf), *static_cast<LocationConfig*>(conf)};
    const std::span words(static_cast<const ngx_str_t*>(cf->args->elts), cf->args->nelts);
    if (words.size() > 1) use.value = view(words[1]);
    for (std::size_t i = 2; i < words.size(); ++i) {
      use.rest.push_back(view(words[i]));
    }
    if (!use.location.given.insert(command).second && repeat == Repeat::kNo) {
      throw std::invalid_argument("the directive is duplicate");
    }
    apply(use);
    return NGX_CONF_OK;
  } catch (const std::exception& error) {
    ngx_conf_log_error(NGX_LOG_EMERG, cf, 0, "\"%V\": %s", &command->name, error.what());
    return static_cast<char*>(NGX_CONF_ERROR);  // NOLINT(performance-no-int-to-ptr)
  }
}

template <Apply apply, Repeat repeat = Repeat::kNo>
ngx_command_t directive(std::string_view name, ngx_uint_t type) noexcept {
  return {borrowed(name), type, run_directive<apply, repeat>, NGX_HTTP_LOC_CONF_OFFSET, 0, nullptr};
}

void set_zone(const Use& use) {
  for (const std::string_view option : use.rest) {
    if (const auto admission = option_value(option, "admission")) {
      use.main.cache.admission = read_switch(*admission);
    } else if (const auto entries = option_value(option, "entries")) {
      use.main.cache.max_entries = read_count(*entries, 10'000'000'000);
    } else {
      refuse_value(option, "admission=on|off or entries=N");
    }
  }
  declare_zone(use.cf, use.main, read_size(use.value, "256k", "256g"));
}

template <bool replica>
void add_postgres(const Use& use) {
  std::string password;
  for (const std::string_view option : use.rest) {
    const auto file = option_value(option, "password_file");
    if (!file) {
      throw std::invalid_argument(
          "put the connection string in quotes; only password_file=PATH may follow it");
    }
    password = read_secret_file(std::string(*file));
  }
  for (PostgresServer& server : parse_postgres_servers(std::string(use.value), password)) {
    server.listed_as_replica = replica;
    use.main.backends.postgres.push_back(std::move(server));
  }
}

void set_redis(const Use& use) {
  use.main.backends.redis = parse_redis_server(use.cf, use.value);
}

void add_redis_replica(const Use& use) {
  use.main.backends.redis_replicas.push_back(parse_redis_server(use.cf, use.value));
}

template <std::int64_t BackendConfig::* timeout>
void set_backend_timeout(const Use& use) {
  use.main.backends.*timeout = read_milliseconds(use.value, "1ms", "5m");
}

void set_redis_ttl(const Use& use) {
  use.main.backends.redis_ttl_ms = read_milliseconds(use.value, "1s", "6d");
}

void set_poll_interval(const Use& use) {
  use.main.backends.poll_interval_ms = read_milliseconds(use.value, "10ms", "2s");
}

void set_name(const Use& use) {
  use.main.name = read_name(use.value, "-_.:", 128);
}

void set_budget(const Use& use) {
  if (use.value == "off" && use.rest.empty()) return;
  std::string_view unit = use.value;
  const std::string_view count_text = take_until(unit, '/');
  if (unit != "s" && unit != "m" && unit != "h") {
    refuse_value(use.value, "a rate such as 10/s, 60/m or 600/h");
  }
  const std::int64_t count = read_count(count_text, 1'000'000);
  const std::int64_t period_s = unit == "s" ? 1 : unit == "m" ? 60 : 3600;
  BudgetRate rate{.microseconds_each = period_s * 1'000'000 / count, .burst = count};
  for (const std::string_view option : use.rest) {
    const auto burst = option_value(option, "burst");
    if (!burst) refuse_value(option, "burst=N");
    rate.burst = read_count(*burst, 1'000'000);
  }
  use.main.not_found_budget = rate;
}

void add_bots(const Use& use) {
  std::vector<std::string_view> marks = use.rest;
  marks.push_back(use.value);
  for (const std::string_view mark : marks) {
    if (mark.size() < 2) refuse_value(mark, "at least two characters of a User-Agent");
    use.main.clicks.extra_bots.emplace_back(mark);
  }
}

void set_country_database(const Use& use) {
  ngx_str_t path = borrowed(use.value);
  if (ngx_conf_full_name(use.cf->cycle, &path, 1) != NGX_OK) throw std::bad_alloc();
  use.main.countries = std::make_unique<CountryDatabase>(std::string(view(path)));
}

void answer_links(const Use& use) {
  ngx_http_core_loc_conf_t& core = core_location(use.cf);
  const std::string_view name = view(core.name);
  bool is_prefix_location = name.starts_with('/') && core.exact_match == 0;
#if NGX_PCRE
  is_prefix_location = is_prefix_location && core.regex == nullptr;
#endif
  if (!use.value.empty() && !use.value.starts_with('/')) {
    refuse_value(use.value, "a path prefix that starts with \"/\"");
  }
  use.location.prefix.set(std::string(!use.value.empty()   ? use.value
                                      : is_prefix_location ? name
                                                           : "/"));
  core.handler = handle_link_request;
  use.main.has_locations = true;
}

void answer_metrics(const Use& use) {
  core_location(use.cf).handler = handle_metrics_request;
  use.main.has_locations = true;
}

void set_domain(const Use& use) {
  use.location.domain.set(
      use.value.empty() ? "" : ascii_lower(read_name(use.value, "-_.", kMaxDomainBytes)));
}

void set_status(const Use& use) {
  const unsigned status = parse_number<unsigned>(use.value).value_or(0);
  if (!is_redirect_status(status)) refuse_value(use.value, "301, 302, 307 or 308");
  use.location.status.set(status);
}

// No purge reaches a browser.
void set_max_age(const Use& use) {
  use.location.max_age.set(read_seconds(use.value, "1d"));
}

template <Inherited<std::int64_t> LocationConfig::* lifetime>
void set_cdn_lifetime(const Use& use) {
  (use.location.*lifetime).set(read_seconds(use.value, "365d"));
}

// Shorter than the seven days for which the change log is kept.
template <Inherited<std::int64_t> LocationConfig::* lifetime>
void set_zone_lifetime(const Use& use) {
  (use.location.*lifetime).set(read_milliseconds(use.value, "0", "6d"));
}

void set_timeout(const Use& use) {
  use.location.timeout.set(read_milliseconds(use.value, "1ms", "5m"));
}

void set_cdn(const Use& use) {
  for (const CdnProfile& profile : kCdnProfiles) {
    if (profile.name == use.value) return use.location.cdn.set(profile);
  }
  refuse_value(use.value, "generic, cloudflare, fastly, cloudfront, varnish or bunny");
}

void set_cache_status(const Use& use) {
  std::string name = read_name(use.value, "-_.", 64);
  if (ascii_lower(name[0]) < 'a') refuse_value(use.value, "a name that starts with a letter");
  use.location.cache_status_name.set(name == "off" ? "" : name == "on" ? "edgelink" : name);
}

template <Inherited<bool> LocationConfig::* flag>
void set_switch(const Use& use) {
  (use.location.*flag).set(read_switch(use.value));
}

void set_country_header(const Use& use) {
  use.location.country_header.set(ascii_lower(read_name(use.value, "-_", 64)));
}

constexpr ngx_uint_t kInHttp = NGX_HTTP_MAIN_CONF;
constexpr ngx_uint_t kOneInHttp = kInHttp | NGX_CONF_TAKE1;
constexpr ngx_uint_t kOneAnywhere = kOneInHttp | NGX_HTTP_SRV_CONF | NGX_HTTP_LOC_CONF;
using Location = LocationConfig;

}  // namespace

ngx_command_t directives[] = {
    directive<set_zone>("edgelink_zone", kInHttp | NGX_CONF_TAKE123),
    directive<add_postgres<false>>("edgelink_postgres", kInHttp | NGX_CONF_1MORE),
    directive<add_postgres<true>, Repeat::kYes>("edgelink_postgres_replica",
                                                kInHttp | NGX_CONF_1MORE),
    directive<set_backend_timeout<&BackendConfig::postgres_timeout_ms>>("edgelink_postgres_timeout",
                                                                        kOneInHttp),
    directive<set_poll_interval>("edgelink_poll_interval", kOneInHttp),
    directive<set_redis>("edgelink_redis", kOneInHttp),
    directive<add_redis_replica, Repeat::kYes>("edgelink_redis_replica", kOneInHttp),
    directive<set_backend_timeout<&BackendConfig::redis_timeout_ms>>("edgelink_redis_timeout",
                                                                     kOneInHttp),
    directive<set_redis_ttl>("edgelink_redis_ttl", kOneInHttp),
    directive<set_name>("edgelink_name", kOneInHttp),
    directive<set_budget>("edgelink_404_budget", kInHttp | NGX_CONF_TAKE12),
    directive<add_bots, Repeat::kYes>("edgelink_bot", kInHttp | NGX_CONF_1MORE),
    directive<set_country_database>("edgelink_country_database", kOneInHttp),

    directive<answer_links>("edgelink", NGX_HTTP_LOC_CONF | NGX_CONF_NOARGS | NGX_CONF_TAKE1),
    directive<answer_metrics>("edgelink_metrics", NGX_HTTP_LOC_CONF | NGX_CONF_NOARGS),

    directive<set_domain>("edgelink_domain", kOneAnywhere),
    directive<set_status>("edgelink_status", kOneAnywhere),
    directive<set_switch<&Location::preview>>("edgelink_preview", kOneAnywhere),
    directive<set_max_age>("edgelink_max_age", kOneAnywhere),
    directive<set_cdn_lifetime<&Location::s_maxage>>("edgelink_s_maxage", kOneAnywhere),
    directive<set_cdn_lifetime<&Location::negative_s_maxage>>("edgelink_negative_s_maxage",
                                                              kOneAnywhere),
    directive<set_cdn_lifetime<&Location::gone_s_maxage>>("edgelink_gone_s_maxage", kOneAnywhere),
    directive<set_cdn_lifetime<&Location::stale_while_revalidate>>(
        "edgelink_stale_while_revalidate", kOneAnywhere),
    directive<set_cdn_lifetime<&Location::stale_if_error>>("edgelink_stale_if_error", kOneAnywhere),
    directive<set_cdn>("edgelink_cdn", kOneAnywhere),
    directive<set_cache_status>("edgelink_cache_status", kOneAnywhere),
    directive<set_zone_lifetime<&Location::cache_ttl>>("edgelink_cache_ttl", kOneAnywhere),
    directive<set_zone_lifetime<&Location::cache_negative_ttl>>("edgelink_cache_negative_ttl",
                                                                kOneAnywhere),
    directive<set_zone_lifetime<&Location::cache_stale>>("edgelink_cache_stale", kOneAnywhere),
    directive<set_timeout>("edgelink_timeout", kOneAnywhere),
    directive<set_switch<&Location::clicks>>("edgelink_clicks", kOneAnywhere),
    directive<set_country_header>("edgelink_country_header", kOneAnywhere),
    {},
};

}  // namespace edgelink
