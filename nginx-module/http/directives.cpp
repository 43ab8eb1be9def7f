#include <algorithm>
#include <deque>
#include <functional>
#include <stdexcept>
#include <vector>

#include "common/text.hpp"
#include "nginx-module/http/directive_values.hpp"
#include "nginx-module/http/module.hpp"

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

// Throws std::invalid_argument, saying what it expected.
using Apply = std::function<void(const Directive&)>;
enum class Repeat { kNo, kYes };

struct Definition {
  Apply apply;
  Repeat repeat;
};

char* run_directive(ngx_conf_t* cf, ngx_command_t* declared, void* conf) noexcept {
  try {
    const auto& [apply, repeat] = *static_cast<const Definition*>(declared->post);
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

ngx_command_t command(std::string_view name, ngx_uint_t type, Apply apply,
                      Repeat repeat = Repeat::kNo) {
  // NGINX keeps only a pointer to each, and a deque never moves its elements.
  static std::deque<Definition> definitions;
  definitions.push_back({std::move(apply), repeat});
  return {borrowed(name), type, run_directive, NGX_HTTP_LOC_CONF_OFFSET, 0, &definitions.back()};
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

Apply backend_time(std::int64_t BackendConfig::* time, const char* least, const char* most) {
  return [=](const Directive& directive) {
    directive.main.backends.*time = read_milliseconds(directive.value, least, most);
  };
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
  const std::string_view implied = is_prefix_location ? name : "/";
  directive.location.set(&LocationConfig::prefix,
                         std::string(directive.value.empty() ? implied : directive.value));
  core.handler = handle_link_request;
  directive.main.has_locations = true;
}

template <ngx_http_handler_pt handler>
void answer_with(const Directive& directive) {
  core_location(directive.cf).handler = handler;
  directive.main.has_locations = true;
}

std::optional<std::string> read_domain(std::string_view name) {
  if (std::ranges::any_of(name, [](unsigned char c) { return c >= 0x80; })) {
    refuse_value(name,
                 "ASCII; write an international name in its \"xn--\" form, as `edgelink domains "
                 "list` shows it");
  }
  return name.empty() ? "" : ascii_lower(read_name(name, "-_.", kMaxDomainBytes));
}

unsigned read_status(std::string_view value) {
  const unsigned status = parse_number<unsigned>(value).value_or(0);
  if (!is_redirect_status(status)) refuse_value(value, "301, 302, 307 or 308");
  return status;
}

CdnProfile read_cdn(std::string_view name) {
  const auto* found = std::ranges::find(kCdnProfiles, name, &CdnProfile::name);
  if (found != kCdnProfiles.end()) return *found;
  refuse_value(name, "generic, cloudflare, fastly, cloudfront, varnish or bunny");
}

std::string read_cache_status(std::string_view value) {
  const std::string name = read_name(value, "-_.", 64);
  if (ascii_lower(name[0]) < 'a') refuse_value(value, "a name that starts with a letter");
  return name == "off" ? "" : name == "on" ? "edgelink" : name;
}

std::string read_header_name(std::string_view value) {
  return ascii_lower(read_name(value, "-_", 64));
}

constexpr ngx_uint_t kInHttp = NGX_HTTP_MAIN_CONF;
constexpr ngx_uint_t kOneInHttp = kInHttp | NGX_CONF_TAKE1;
constexpr ngx_uint_t kNoneInLocation = NGX_HTTP_LOC_CONF | NGX_CONF_NOARGS;
using Location = LocationConfig;

// A directive that any block may have, and that inner blocks inherit.
template <typename T, typename Read, typename... Bounds>
ngx_command_t setting(std::string_view name, T Location::* field, Read read, Bounds... bounds) {
  return command(name, kOneInHttp | NGX_HTTP_SRV_CONF | NGX_HTTP_LOC_CONF,
                 [=](const Directive& directive) {
                   directive.location.set(field, read(directive.value, bounds...));
                 });
}

}  // namespace

ngx_command_t directives[] = {
    command("edgelink_zone", kInHttp | NGX_CONF_TAKE123, set_zone),
    command("edgelink_known_codes", kOneInHttp, set_known_codes),
    command("edgelink_preload", kOneInHttp, set_preload),
    command("edgelink_state_path", kOneInHttp, set_state_path),
    command("edgelink_postgres", kInHttp | NGX_CONF_1MORE, add_postgres<false>),
    command("edgelink_postgres_replica", kInHttp | NGX_CONF_1MORE, add_postgres<true>,
            Repeat::kYes),
    command("edgelink_postgres_timeout", kOneInHttp,
            backend_time(&BackendConfig::postgres_timeout_ms, "1ms", "5m")),
    command("edgelink_poll_interval", kOneInHttp,
            backend_time(&BackendConfig::poll_interval_ms, "10ms", "2s")),
    command("edgelink_redis", kOneInHttp, set_redis),
    command("edgelink_redis_replica", kOneInHttp, add_redis_replica, Repeat::kYes),
    command("edgelink_redis_timeout", kOneInHttp,
            backend_time(&BackendConfig::redis_timeout_ms, "1ms", "5m")),
    command("edgelink_redis_ttl", kOneInHttp,
            backend_time(&BackendConfig::redis_ttl_ms, "1s", "6d")),
    command("edgelink_name", kOneInHttp, set_name),
    command("edgelink_404_budget", kInHttp | NGX_CONF_TAKE12, set_budget),
    command("edgelink_bot", kInHttp | NGX_CONF_1MORE, add_bots, Repeat::kYes),
    command("edgelink_country_database", kOneInHttp, set_country_database),

    command("edgelink", kNoneInLocation | NGX_CONF_TAKE1, answer_links),
    command("edgelink_metrics", kNoneInLocation, answer_with<handle_metrics_request>),
    command("edgelink_ready", kNoneInLocation, answer_with<handle_readiness_request>),

    setting("edgelink_domain", &Location::domain, read_domain),
    setting("edgelink_status", &Location::status, read_status),
    setting("edgelink_preview", &Location::preview, read_switch),
    // No purge reaches a browser, so this delays every takedown and has a lower limit than a CDN's.
    setting("edgelink_max_age", &Location::max_age, read_seconds, "1d"),
    setting("edgelink_s_maxage", &Location::s_maxage, read_seconds, "365d"),
    setting("edgelink_s_maxage_limit", &Location::s_maxage_limit, read_seconds, "365d"),
    setting("edgelink_negative_s_maxage", &Location::negative_s_maxage, read_seconds, "365d"),
    setting("edgelink_gone_s_maxage", &Location::gone_s_maxage, read_seconds, "365d"),
    setting("edgelink_stale_while_revalidate", &Location::stale_while_revalidate, read_seconds,
            "365d"),
    setting("edgelink_stale_if_error", &Location::stale_if_error, read_seconds, "365d"),
    setting("edgelink_cdn", &Location::cdn, read_cdn),
    setting("edgelink_cdn_ignores_query", &Location::cdn_ignores_query, read_switch),
    setting("edgelink_cache_status", &Location::cache_status_name, read_cache_status),
    // The change log is kept for seven days, and an entry must not outlive the change that ends it.
    setting("edgelink_cache_ttl", &Location::cache_ttl, read_milliseconds, "0", "6d"),
    setting("edgelink_cache_negative_ttl", &Location::cache_negative_ttl, read_milliseconds, "0",
            "6d"),
    setting("edgelink_cache_stale", &Location::cache_stale, read_milliseconds, "0", "6d"),
    setting("edgelink_timeout", &Location::timeout, read_milliseconds, "1ms", "5m"),
    setting("edgelink_clicks", &Location::clicks, read_switch),
    setting("edgelink_country_header", &Location::country_header, read_header_name),
    {},
};

}  // namespace edgelink
