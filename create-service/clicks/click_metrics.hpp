#pragma once

#include "create-service/base/metrics.hpp"

namespace edgelink {

inline Counter clicks_counted{
    "edgelink_clicks_counted_total",
    "Edges' clicks that this instance counted: click, bot or unknown_link.",
    {"kind"}};
inline Counter click_batches{
    "edgelink_click_batches_total",
    "Click batches that this instance took from the stream, or found missing from it: counted, "
    "duplicate, set_aside or missing.",
    {"result"}};
// A loss is often found just after a restart, when a counter that started from 0 would show no
// increase. So the total is kept in the database, and its label keeps it unlisted until it is read.
inline Counter clicks_lost{"edgelink_clicks_lost_total",
                           "Clicks that Redis took from an edge and that could not be counted. "
                           "Every instance gives the total for the whole database.",
                           {"place"}};
inline Gauge click_lag{"edgelink_click_lag_seconds",
                       "How long ago the time is up to which click counts are complete."};

inline Counter cdn_log_lines{
    "edgelink_cdn_log_lines_total",
    "Lines of CDN logs that were pushed to this instance: counted, left_out or unreadable.",
    {"result"}};
inline Gauge cdn_log_silence{
    "edgelink_cdn_log_silence_seconds",
    "The longest that an API key which pushes CDN logs has now sent none."};

inline Counter kafka_messages{"edgelink_kafka_messages_total",
                              "Messages that this instance sent to Kafka: delivered or failed.",
                              {"result"}};
inline Counter kafka_overflow{"edgelink_kafka_overflow_clicks_total",
                              "Counted clicks that a full backlog kept from being published. Every "
                              "instance gives the total for the whole database.",
                              {"topic"}};
inline Gauge kafka_backlog{"edgelink_kafka_backlog_clicks",
                           "Counted clicks that Kafka has not yet confirmed."};
inline Gauge kafka_backlog_age{"edgelink_kafka_backlog_age_seconds",
                               "How long the oldest of those clicks has waited."};

}  // namespace edgelink
