#include "nginx-module/http/directives.hpp"

#include <algorithm>
#include <stdexcept>
#include <vector>

#include "common/text.hpp"
#include "nginx-module/http/config.hpp"
#include "nginx-module/http/directive_values.hpp"
#include "nginx-module/http/handler.hpp"
#include "nginx-module/http/metrics.hpp"

namespace edgelink {
namespace {

// One occurrence of a directive in the configuration.
struct Directive {
  ngx_conf_t* cf;
  MainConfig& main;
  LocationConfig& location;
  std::string_view value;  // the first argument
  std::vector<std::string_view> rest;
};

using Apply = void (*)(const Directive&);
enum class Repeat { kNo, kYes };

template <Apply apply, Repeat repeat>
char* run_directive(ngx_conf_t* cf, ngx_command_t* declared, void* conf) noexcept {
  try {
    Directive directive{cf, main_config(cf), *static_cast<LocationConfig*>(conf)};
    const std::span words(static_cast<const ngx_str_t*>(cf->args->elts), cf->args->nelts);
    if (words.size() > 1) directive.value = view(words[1]);
    for (std::size_t i = 2; i < words.size(); ++i) {
      directive.rest.push_back(view(words[i]));
    }
    if (!directive.location.given.insert(declared).second && repeat == Repeat::kNo) {
      throw std::invalid_argument("the directive is duplicate");
    }
    apply(directive);
    return NGX_CONF_OK;
  } catch (const std::exception& error) {
    ngx_conf_log_error(NGX_LOG_EMERG, cf, 0, "\"%V\": %s", &declared->name, error.what());
    return static_cast<char*>(NGX_CONF_ERROR);  // NOLINT(performance-no-int-to-ptr)
  }
}

template <Apply apply, Repeat repeat = Repeat::kNo>
ngx_command_t command(std::string_view name, ngx_uint_t type) noexcept {
  return {borrowed(name), type, run_directive<apply, repeat>, NGX_HTTP_LOC_CONF_OFFSET, 0, nullptr};
}

void set_zone(const Directive& directive) {
  for (const std::string_view option : directive.rest) {
    if (const auto admission = option_value(option, "admission")) {
      directive.main.cache.admission = read_switch(*admission);
    } else if (const auto entries = option_value(option, "entries")) {
      directive.main.cache.max_entries = read_count(*entries, 10'000'000'000);
    } else {
      refuse_value(option, "admission=on|off or entries=N");
    }
  }
  directive.main.zone_bytes = read_size(directive.value, "256k", "256g");
}

void set_known_codes(const Directive& directive) {
  if (directive.value == "off") return;
  directive.main.filter_bytes = read_size(directive.value, "4k", "256g");
}

void set_preload(const Directive& directive) {
  directive.main.cache.preload = read_switch(directive.value);
}

void set_state_path(const Directive& directive) {
  ngx_str_t path = borrowed(directive.value);
  if (path.len == 0) refuse_value(directive.value, "a folder");
  if (ngx_conf_full_name(directive.cf->cycle, &path, 0) != NGX_OK) throw std::bad_alloc();
  directive.main.state_path = view(path);
  directive.main.cache.journal = true;
}

template <bool replica>
void add_postgres(const Directive& directive) {
  std::string password;
  for (const std::string_view option : directive.rest) {
    const auto file = option_value(option, "password_file");
    if (!file) {
      throw std::invalid_argument(
          "put the connection string in quotes; only password_file=PATH may follow it");
    }
    password = read_secret_file(std::string(*file));
  }
  for (PostgresServer& server : parse_postgres_servers(std::string(directive.value), password)) {
    server.listed_as_replica = replica;
    directive.main.backends.postgres.push_back(std::move(server));
  }
}

void set_redis(const Directive& directive) {
  directive.main.backends.redis = parse_redis_server(directive.cf, directive.value);
}

void add_redis_replica(const Directive& directive) {
  directive.main.backends.redis_replicas.push_back(
      parse_redis_server(directive.cf, directive.value));
}

template <std::int64_t BackendConfig::* timeout>
void set_backend_timeout(const Directive& directive) {
  directive.main.backends.*timeout = read_milliseconds(directive.value, "1ms", "5m");
}

void set_redis_ttl(const Directive& directive) {
  directive.main.backends.redis_ttl_ms = read_milliseconds(directive.value, "1s", "6d");
}

void set_poll_interval(const Directive& directive) {
  directive.main.backends.poll_interval_ms = read_milliseconds(directive.value, "10ms", "2s");
}

void set_name(const Directive& directive) {
  directive.main.name = read_name(directive.value, "-_.:", 128);
}

void set_budget(const Directive& directive) {
  if (directive.value == "off" && directive.rest.empty()) return;
  std::string_view unit = directive.value;
  const std::string_view count_text = take_until(unit, '/');
  if (unit != "s" && unit != "m" && unit != "h") {
    refuse_value(directive.value, "a rate such as 10/s, 60/m or 600/h");
  }
  const std::int64_t count = read_count(count_text, 1'000'000);
  const std::int64_t period_s = unit == "s" ? 1 : unit == "m" ? 60 : 3600;
  BudgetRate rate{.microseconds_each = period_s * 1'000'000 / count, .burst = count};
  for (const std::string_view option : directive.rest) {
    const auto burst = option_value(option, "burst");
    if (!burst) refuse_value(option, "burst=N");
    rate.burst = read_count(*burst, 1'000'000);
  }
  directive.main.not_found_budget = rate;
}

void add_bots(const Directive& directive) {
  std::vector<std::string_view> marks = directive.rest;
  marks.push_back(directive.value);
  for (const std::string_view mark : marks) {
    if (mark.size() < 2) refuse_value(mark, "at least two characters of a User-Agent");
    directive.main.clicks.extra_bots.emplace_back(mark);
  }
}

void set_country_database(const Directive& directive) {
  ngx_str_t path = borrowed(directive.value);
  if (ngx_conf_full_name(directive.cf->cycle, &path, 1) != NGX_OK) throw std::bad_alloc();
  directive.main.countries = std::make_unique<CountryDatabase>(std::string(view(path)));
}

void answer_links(const Directive& directive) {
  ngx_http_core_loc_conf_t& core = core_location(directive.cf);
  const std::string_view name = view(core.name);
  bool is_prefix_location = name.starts_with('/') && core.exact_match == 0;
#if NGX_PCRE
  is_prefix_location = is_prefix_location && core.regex == nullptr;
#endif
  if (!directive.value.empty() && !directive.value.starts_with('/')) {
    refuse_value(directive.value, "a path prefix that starts with \"/\"");
  }
  directive.location.prefix.set(std::string(!directive.value.empty() ? directive.value
                                            : is_prefix_location     ? name
                                                                     : "/"));
  core.handler = handle_link_request;
  directive.main.has_locations = true;
}

template <ngx_http_handler_pt handler>
void answer_with(const Directive& directive) {
  core_location(directive.cf).handler = handler;
  directive.main.has_locations = true;
}

void set_domain(const Directive& directive) {
  const std::string_view name = directive.value;
  if (std::ranges::any_of(name, [](unsigned char c) { return c >= 0x80; })) {
    refuse_value(name,
                 "ASCII; write an international name in its \"xn--\" form, as `edgelink domains "
                 "list` shows it");
  }
  directive.location.domain.set(
      name.empty() ? "" : ascii_lower(read_name(name, "-_.", kMaxDomainBytes)));
}

void set_status(const Directive& directive) {
  const unsigned status = parse_number<unsigned>(directive.value).value_or(0);
  if (!is_redirect_status(status)) refuse_value(directive.value, "301, 302, 307 or 308");
  directive.location.status.set(status);
}

// No purge reaches a browser, so this delays every takedown and has a lower limit than a CDN's.
void set_max_age(const Directive& directive) {
  directive.location.max_age.set(read_seconds(directive.value, "1d"));
}

template <Inherited<std::int64_t> LocationConfig::* lifetime>
void set_cdn_lifetime(const Directive& directive) {
  (directive.location.*lifetime).set(read_seconds(directive.value, "365d"));
}

// The change log is kept for seven days, and an entry must not outlive the change that ends it.
template <Inherited<std::int64_t> LocationConfig::* lifetime>
void set_zone_lifetime(const Directive& directive) {
  (directive.location.*lifetime).set(read_milliseconds(directive.value, "0", "6d"));
}

void set_timeout(const Directive& directive) {
  directive.location.timeout.set(read_milliseconds(directive.value, "1ms", "5m"));
}

void set_cdn(const Directive& directive) {
  for (const CdnProfile& profile : kCdnProfiles) {
    if (profile.name == directive.value) return directive.location.cdn.set(profile);
  }
  refuse_value(directive.value, "generic, cloudflare, fastly, cloudfront, varnish or bunny");
}

void set_cache_status(const Directive& directive) {
  std::string name = read_name(directive.value, "-_.", 64);
  if (ascii_lower(name[0]) < 'a') refuse_value(directive.value, "a name that starts with a letter");
  directive.location.cache_status_name.set(name == "off" ? "" : name == "on" ? "edgelink" : name);
}

template <Inherited<bool> LocationConfig::* flag>
void set_switch(const Directive& directive) {
  (directive.location.*flag).set(read_switch(directive.value));
}

void set_country_header(const Directive& directive) {
  directive.location.country_header.set(ascii_lower(read_name(directive.value, "-_", 64)));
}

constexpr ngx_uint_t kInHttp = NGX_HTTP_MAIN_CONF;
constexpr ngx_uint_t kOneInHttp = kInHttp | NGX_CONF_TAKE1;
constexpr ngx_uint_t kOneAnywhere = kOneInHttp | NGX_HTTP_SRV_CONF | NGX_HTTP_LOC_CONF;
using Location = LocationConfig;

}  // namespace

ngx_command_t directives[] = {
    command<set_zone>("edgelink_zone", kInHttp | NGX_CONF_TAKE123),
    command<set_known_codes>("edgelink_known_codes", kOneInHttp),
    command<set_preload>("edgelink_preload", kOneInHttp),
    command<set_state_path>("edgelink_state_path", kOneInHttp),
    command<add_postgres<false>>("edgelink_postgres", kInHttp | NGX_CONF_1MORE),
    command<add_postgres<true>, Repeat::kYes>("edgelink_postgres_replica",
                                              kInHttp | NGX_CONF_1MORE),
    command<set_backend_timeout<&BackendConfig::postgres_timeout_ms>>("edgelink_postgres_timeout",
                                                                      kOneInHttp),
    command<set_poll_interval>("edgelink_poll_interval", kOneInHttp),
    command<set_redis>("edgelink_redis", kOneInHttp),
    command<add_redis_replica, Repeat::kYes>("edgelink_redis_replica", kOneInHttp),
    command<set_backend_timeout<&BackendConfig::redis_timeout_ms>>("edgelink_redis_timeout",
                                                                   kOneInHttp),
    command<set_redis_ttl>("edgelink_redis_ttl", kOneInHttp),
    command<set_name>("edgelink_name", kOneInHttp),
    command<set_budget>("edgelink_404_budget", kInHttp | NGX_CONF_TAKE12),
    command<add_bots, Repeat::kYes>("edgelink_bot", kInHttp | NGX_CONF_1MORE),
    command<set_country_database>("edgelink_country_database", kOneInHttp),

    command<answer_links>("edgelink", NGX_HTTP_LOC_CONF | NGX_CONF_NOARGS | NGX_CONF_TAKE1),
    command<answer_with<handle_metrics_request>>("edgelink_metrics",
                                                 NGX_HTTP_LOC_CONF | NGX_CONF_NOARGS),
    command<answer_with<handle_readiness_request>>("edgelink_ready",
                                                   NGX_HTTP_LOC_CONF | NGX_CONF_NOARGS),

    command<set_domain>("edgelink_domain", kOneAnywhere),
    command<set_status>("edgelink_status", kOneAnywhere),
    command<set_switch<&Location::preview>>("edgelink_preview", kOneAnywhere),
    command<set_max_age>("edgelink_max_age", kOneAnywhere),
    command<set_cdn_lifetime<&Location::s_maxage>>("edgelink_s_maxage", kOneAnywhere),
    command<set_cdn_lifetime<&Location::s_maxage_limit>>("edgelink_s_maxage_limit", kOneAnywhere),
    command<set_cdn_lifetime<&Location::negative_s_maxage>>("edgelink_negative_s_maxage",
                                                            kOneAnywhere),
    command<set_cdn_lifetime<&Location::gone_s_maxage>>("edgelink_gone_s_maxage", kOneAnywhere),
    command<set_cdn_lifetime<&Location::stale_while_revalidate>>("edgelink_stale_while_revalidate",
                                                                 kOneAnywhere),
    command<set_cdn_lifetime<&Location::stale_if_error>>("edgelink_stale_if_error", kOneAnywhere),
    command<set_cdn>("edgelink_cdn", kOneAnywhere),
    command<set_switch<&Location::cdn_ignores_query>>("edgelink_cdn_ignores_query", kOneAnywhere),
    command<set_cache_status>("edgelink_cache_status", kOneAnywhere),
    command<set_zone_lifetime<&Location::cache_ttl>>("edgelink_cache_ttl", kOneAnywhere),
    command<set_zone_lifetime<&Location::cache_negative_ttl>>("edgelink_cache_negative_ttl",
                                                              kOneAnywhere),
    command<set_zone_lifetime<&Location::cache_stale>>("edgelink_cache_stale", kOneAnywhere),
    command<set_timeout>("edgelink_timeout", kOneAnywhere),
    command<set_switch<&Location::clicks>>("edgelink_clicks", kOneAnywhere),
    command<set_country_header>("edgelink_country_header", kOneAnywhere),
    {},
};

}  // namespace edgelink
