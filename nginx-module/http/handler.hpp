#pragma once

#include "nginx-module/backends/nginx.hpp"

namespace edgelink {

// The content handler of an `edgelink` location.
ngx_int_t handle_link_request(ngx_http_request_t* r) noexcept;

// The content handler of an `edgelink_ready` location, for load balancers.
ngx_int_t handle_readiness_request(ngx_http_request_t* r) noexcept;

}  // namespace edgelink
