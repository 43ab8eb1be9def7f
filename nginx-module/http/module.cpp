// The module as NGINX sees it: its hooks into configuration and into each worker's life.
#include "nginx-module/http/module.hpp"

#include <algorithm>

#include "common/purge_tag.hpp"
#include "nginx-module/backends/shutdown.hpp"
#include "nginx-module/http/error_page_headers.hpp"
#include "nginx-module/http/shared_zone.hpp"
#include "nginx-module/http/worker.hpp"

namespace edgelink {
namespace {

constexpr ngx_msec_t kDefaultResolverTimeoutMs = 30'000;

template <typename Config>
void* create_config(ngx_conf_t* cf) noexcept {
  void* config = nullptr;
  guarded(cf->log, [&] { config = &make_in_pool<Config>(cf->pool); });
  return config;
}

char* merge_location(ngx_conf_t* cf, void* outer, void* inner) noexcept {
  const bool merged = guarded(cf->log, [&] {
    auto& location = *static_cast<LocationConfig*>(inner);
    location.inherit(*static_cast<LocationConfig*>(outer));
    if (location.prefix.empty()) return;
    std::int64_t& preload_ttl_ms = main_config(cf).backends.preload_ttl_ms;
    preload_ttl_ms = std::min(preload_ttl_ms, location.cache_ttl);
    EdgeReach& reach = main_config(cf).reach;
    reach.redirects_for_ms =
        std::max(reach.redirects_for_ms, location.cache_ttl + location.cache_stale);
    main_config(cf).longest_stale_ms =
        std::max(main_config(cf).longest_stale_ms, location.cache_stale);
    if (location.cdn.name != "generic" && location.s_maxage > 0) reach.cdn = location.cdn.name;
  });
  return merged ? NGX_CONF_OK
                : static_cast<char*>(NGX_CONF_ERROR);  // NOLINT(performance-no-int-to-ptr)
}

const char* missing_directive(const MainConfig& config) {
  const std::vector<PostgresServer>& servers = config.backends.postgres;
  if (config.zone_bytes == 0) return "edgelink_zone";
  if (std::all_of(servers.begin(), servers.end(),
                  [](const PostgresServer& server) { return server.listed_as_replica; })) {
    return "edgelink_postgres";
  }
  if (!config.backends.redis && !config.backends.redis_replicas.empty()) return "edgelink_redis";
  return nullptr;
}

// The host's name, and a mark that tells two instances on one host apart.
std::string default_edge_name(const ngx_cycle_t& cycle) {
  std::string name(view(cycle.hostname).substr(0, 100));
  std::erase_if(name, [](char c) { return c <= ' ' || c == '"' || c == '\\' || c > '~'; });
  return name + '-' + purge_tag_text({.code = view(cycle.conf_file)}).substr(0, 6);
}

// Without a `resolver` directive, NGINX makes a resolver that has no servers. Angie makes one from
// resolv.conf, which knows neither the hosts file nor search domains.
template <typename Resolver>
bool has_own_servers(const Resolver& resolver) {
  if constexpr (requires { resolver.resolv_conf; }) {
    return resolver.resolv_conf.len == 0;
  } else {
    return resolver.connections.nelts > 0;
  }
}

ngx_int_t finish_configuration(ngx_conf_t* cf) noexcept {
  MainConfig& config = main_config(cf);
  // Loaded but unused, as it is right after the package is installed.
  if (!config.has_locations && config.zone_bytes == 0) return NGX_OK;
  if (const char* missing = missing_directive(config)) {
    ngx_conf_log_error(NGX_LOG_EMERG, cf, 0, "edgelink needs \"%s\" in the http block", missing);
    return NGX_ERROR;
  }
  const auto* process =
      reinterpret_cast<ngx_core_conf_t*>(cf->cycle->conf_ctx[ngx_core_module.index]);
  if (process->master == 0 && !config.state_path.empty()) {
    log_line(NGX_LOG_WARN, cf->log, "no state is kept, as master_process is off");
    config.state_path.clear();
    config.cache.journal = false;
  }
  // A replica may be cut off along with the edge, and go on answering it. Only Redis's records
  // expire.
  if (!config.backends.redis_replicas.empty())
    config.reach.redirects_for_ms += EdgeReach::kLongestRecordLifeMs;
  if (config.backends.postgres.size() > 1) config.reach.redirects_for_ms = EdgeReach::kForGoodMs;
  const ngx_http_core_loc_conf_t& core = core_location(cf);
  if (core.resolver != nullptr && has_own_servers(*core.resolver)) {
    config.resolver = core.resolver;
    config.resolver_timeout = core.resolver_timeout == NGX_CONF_UNSET_MSEC
                                  ? kDefaultResolverTimeoutMs
                                  : core.resolver_timeout;
  }
  const bool finished = guarded(cf->log, [&] {
    declare_zones(cf, config);
    declare_state(cf, config);
    if (config.name.empty()) config.name = default_edge_name(*cf->cycle);
  });
  install_fallback_filter();
  return finished ? NGX_OK : NGX_ERROR;
}

// Null if the module is loaded but unused.
const MainConfig* config_in_use(const ngx_cycle_t& cycle) {
  const auto* http = reinterpret_cast<ngx_http_conf_ctx_t*>(cycle.conf_ctx[ngx_http_module.index]);
  if (http == nullptr) return nullptr;
  const auto* config =
      static_cast<MainConfig*>(http->main_conf[ngx_http_edgelink_module.ctx_index]);
  return config->zone != nullptr ? config : nullptr;
}

ngx_int_t adopt_configuration(ngx_cycle_t* cycle) noexcept {
  if (const MainConfig* config = config_in_use(*cycle)) {
    note_new_configuration(config->name);
    guarded(cycle->log, [&] { start_from_state(*config, cycle->log); });
  }
  return NGX_OK;
}

ngx_int_t start_worker(ngx_cycle_t* cycle) noexcept {
  // NGINX also calls this in its cache manager and loader, which answer no requests.
  if (ngx_process != NGX_PROCESS_WORKER && ngx_process != NGX_PROCESS_SINGLE) return NGX_OK;
  const MainConfig* config = config_in_use(*cycle);
  if (config == nullptr) return NGX_OK;
  ngx_time_update();  // the cached time dates from before the configuration was read
  return guarded(cycle->log, [&] { Worker::start(*config); }) ? NGX_OK : NGX_ERROR;
}

ngx_http_module_t http_hooks{
    .preconfiguration = declare_variables,
    .postconfiguration = finish_configuration,
    .create_main_conf = create_config<MainConfig>,
    .create_loc_conf = create_config<LocationConfig>,
    .merge_loc_conf = merge_location,
};

}  // namespace
}  // namespace edgelink

ngx_module_t ngx_http_edgelink_module = {
    NGX_MODULE_V1,
    &edgelink::http_hooks,
    edgelink::directives,
    NGX_HTTP_MODULE,
    nullptr,  // init master
    edgelink::adopt_configuration,
    edgelink::start_worker,
    nullptr,  // init thread
    nullptr,  // exit thread
    [](ngx_cycle_t* /*cycle*/) noexcept { edgelink::Worker::stop(); },
    nullptr,  // exit master
    NGX_MODULE_V1_PADDING,
};
