#pragma once

#include <cstdint>
#include <optional>
#include <string>

#include "create-service/base/settings.hpp"
#include "create-service/links/domains/domains.hpp"
#include "create-service/links/find/link_filter.hpp"
#include "create-service/links/link_row.hpp"

namespace edgelink {

inline constexpr std::int64_t kMaxStatsListLength = 1000;

// A chart is for a terminal. Lists have none.
enum class StatsFormat { kJson, kCsv, kChart };

// As it was typed. Each kind of report reads the members that apply to it.
struct StatsQuery {
  std::string interval;             // "day", "hour" or "minute"
  std::optional<std::string> from;  // an RFC 3339 time, or a date in the zone
  std::optional<std::string> to;
  std::string zone;
  std::optional<std::string> owner;  // unset: the caller's. An admin may name another, or "*"
  std::optional<std::string> domain;
  std::optional<std::string> tag;
  std::string cursor;
  std::int64_t limit = 0;  // of a list, or of each breakdown
  StatsFormat format = StatsFormat::kJson;
};

struct StatsReply {
  std::string text;
  std::optional<std::string> next_cursor;
};

// Reads the counts. A bad query is a 400 Problem, and one for links that are not the caller's a
// 403.
struct ClickStats {
  const Settings& settings;
  Database& database;
  const Domains& domains;

  // The links of the query's owner, domain and tag that the caller may see.
  LinkFilter select(const Caller& caller, const StatsQuery& query) const;

  StatsReply of_link(const Link& link, const StatsQuery& query) const;
  // A click is in the groups that its link was in when it was counted.
  StatsReply of_group(const Caller& caller, const StatsQuery& query) const;

  // These two go by the owners and tags that links have now. Without `from` or `to`, links are
  // ranked by their totals.
  StatsReply top_links(const Caller& caller, const StatsQuery& query) const;
  StatsReply tags(const Caller& caller, const StatsQuery& query) const;
};

}  // namespace edgelink
