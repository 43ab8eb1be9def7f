#pragma once

#include <string>

#include "create-service/base/json_fwd.hpp"
#include "create-service/clicks/stats.hpp"

namespace edgelink {

std::string stats_json_text(const LinkStats& stats);
std::string stats_json_text(const GroupStats& stats);
std::string stats_csv(const LinkStats& stats);
std::string stats_csv(const GroupStats& stats);
// With bar charts, for a terminal.
std::string stats_chart(const LinkStats& stats);
std::string stats_chart(const GroupStats& stats);

Json tags_json(const TagPage& page);
std::string tags_csv(const TagPage& page);

Json top_links_json(const TopLinks& top);
std::string top_links_csv(const TopLinks& top);

}  // namespace edgelink
