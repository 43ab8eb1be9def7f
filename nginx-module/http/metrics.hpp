#pragma once

#include "nginx-module/backends/nginx.hpp"

namespace edgelink {

// The content handler of an `edgelink_metrics` location: the zone's counters, for Prometheus.
ngx_int_t handle_metrics_request(ngx_http_request_t* r) noexcept;

}  // namespace edgelink
