#pragma once

#include "create-service/base/metrics.hpp"

namespace edgelink {

inline Counter redis_records_written{"edgelink_redis_records_written_total",
                                     "Link records that this instance wrote to Redis."};
inline Gauge redis_records_lag{"edgelink_redis_records_lag_seconds",
                               "Age of the oldest change that is not yet in Redis."};
inline Counter log_gaps{"edgelink_log_gaps_total",
                        "Times that a consumer found the change log pruned past its cursor.",
                        {"consumer"}};

inline Gauge purge_backlog{
    "edgelink_purge_backlog", "Links that await their first purge, over all instances.", {"cdn"}};
inline Gauge purge_oldest{"edgelink_purge_oldest_age_seconds",
                          "Age of the oldest change that a CDN has not finished purging.",
                          {"cdn"}};
inline Gauge purge_bad_credentials{
    "edgelink_purge_bad_credentials", "1 while a CDN refuses the credentials.", {"cdn"}};
inline Counter purged_tags{
    "edgelink_purged_tags_total", "Tags that a CDN accepted, in both passes.", {"cdn"}};
inline Counter purge_failures{"edgelink_purge_failures_total",
                              "Calls to a CDN that failed, by cause: credentials, rate_limited, "
                              "refused or unavailable.",
                              {"cdn", "cause"}};

inline Gauge known_edges{
    "edgelink_edges", "Edges known by their heartbeats, by state: beating or silent.", {"state"}};

}  // namespace edgelink
