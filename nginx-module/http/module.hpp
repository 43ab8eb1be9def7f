#pragma once

#include "nginx-module/http/config.hpp"

// What module.cpp and the directives hand to NGINX.
namespace edgelink {

// Ends in an empty one.
extern ngx_command_t directives[];

ngx_int_t declare_variables(ngx_conf_t* cf) noexcept;

// The content handlers of `edgelink`, `edgelink_ready` and `edgelink_metrics` locations.
ngx_int_t handle_link_request(ngx_http_request_t* r) noexcept;
ngx_int_t handle_readiness_request(ngx_http_request_t* r) noexcept;
ngx_int_t handle_metrics_request(ngx_http_request_t* r) noexcept;

// With edgelink_state_path, has NGINX make the folder, and write the state from its cache manager.
void declare_state(ngx_conf_t* cf, MainConfig& config);

// Reads any state into a zone that is new. The master does so before it starts that zone's workers,
// so that after a reload or a binary upgrade the old ones serve meanwhile.
void start_from_state(const MainConfig& config, ngx_log_t* log);

}  // namespace edgelink
