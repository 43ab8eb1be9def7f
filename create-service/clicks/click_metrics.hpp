#pragma once

#include "create-service/base/metrics.hpp"

namespace edgelink {

inline Counter clicks_counted{
    "edgelink_clicks_counted_total",
    "Edges' clicks that this instance took from the stream: click, bot or unknown_link.",
    {"kind"}};
inline Counter click_batches{
    "edgelink_click_batches_total",
    "Click batches that this instance took from the stream: counted, duplicate or set_aside.",
    {"result"}};
inline Gauge click_lag{"edgelink_click_lag_seconds",
                       "How long ago the time is up to which click counts are complete."};

}  // namespace edgelink
