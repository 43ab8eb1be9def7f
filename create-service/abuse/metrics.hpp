#pragma once

#include "create-service/base/metrics.hpp"

namespace edgelink::abuse_metrics {

inline Counter refusals{
    "edgelink_refusals_total", "Targets, aliases and owners refused, by reason.", {"reason"}};
inline Counter rate_limited{
    "edgelink_rate_limited_total", "Requests answered 429, by the limit reached.", {"limit"}};
inline Counter rate_limit_fallbacks{
    "edgelink_rate_limit_fallbacks_total",
    "Rate limit decisions that this instance made alone, because Redis did not answer."};
inline Gauge blocklist_entries{
    "edgelink_blocklist_entries", "Entries in use from each blocklist file.", {"file"}};
inline Gauge blocklist_skipped_lines{"edgelink_blocklist_skipped_lines",
                                     "Lines of each blocklist file that cannot be used.",
                                     {"file"}};
inline Gauge blocklist_failing{
    "edgelink_blocklist_failing",
    "1 while a blocklist file cannot be read and its earlier entries stay in use.",
    {"file"}};
inline Counter web_risk_lookups{
    "edgelink_web_risk_lookups_total",
    "Web Risk lookups, by result: clean, threat, rejected or unavailable.",
    {"result"}};
inline Counter rechecked_links{"edgelink_rechecked_links_total",
                               "Existing links checked again, by what chose them.",
                               {"pass"}};
inline Counter recheck_disables{
    "edgelink_recheck_disables_total", "Links that a re-check disabled, by reason.", {"reason"}};

}  // namespace edgelink::abuse_metrics
