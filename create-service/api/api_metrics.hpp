#pragma once

#include "create-service/base/metrics.hpp"

namespace edgelink {

inline Counter api_requests{"edgelink_api_requests_total",
                            "API requests answered. `route` is `none` if no route matched.",
                            {"method", "route", "status"}};
inline Histogram api_latency{"edgelink_api_request_duration_seconds",
                             "Time from the end of a request's headers to its answer.",
                             {"method", "route"}};
inline Counter memory_failures{"edgelink_api_out_of_memory_total",
                               "Steps of API requests for which the system had no memory."};
inline Gauge api_connections{"edgelink_api_connections", "Open connections from API clients."};

}  // namespace edgelink
