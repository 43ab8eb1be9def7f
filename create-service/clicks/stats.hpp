#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "create-service/base/settings.hpp"
#include "create-service/base/time.hpp"
#include "create-service/clicks/link_clicks.hpp"
#include "create-service/clicks/stats_range.hpp"
#include "create-service/clicks/tally.hpp"
#include "create-service/keys/caller.hpp"
#include "create-service/links/domains/domains.hpp"
#include "create-service/links/link_row.hpp"
#include "create-service/postgres/postgres.hpp"

namespace edgelink {

inline constexpr std::int64_t kMaxStatsListLength = 1000;

// What a reader must know in order to trust the counts.
struct Coverage {
  std::optional<Time> as_of;  // unset until the aggregator has run
  std::optional<Time> cdn_logs_through;
  bool omits_cdn_hits = true;
  std::string note;
};

struct StatsQuery {
  RangeQuery range;
  std::size_t limit = 10;  // of each breakdown
};

// Which links a report is on, as it was typed.
struct GroupQuery {
  std::optional<std::string> owner;  // unset: the caller's. An admin may name another, or "*"
  std::optional<std::string> domain;
  std::optional<std::string> tag;
};

// A range's clicks, for a link or a group.
struct ClickReport {
  StatsRange range;
  Coverage coverage;
  std::vector<ClickCounts> series;  // one for each of range.starts()
  ClickCounts total;

  // Breakdowns are kept by the UTC day, so they are for the days that the range touches.
  TimeSpan breakdown_span;
  std::int64_t breakdown_clicks = 0;
  std::vector<LabelCount> referrers;
  std::vector<LabelCount> countries;
  std::vector<LabelCount> devices;

  // The range's, and one if the breakdowns hold clicks from outside it.
  std::vector<std::string> warnings() const;
};

struct LinkStats {
  std::string domain;
  std::string code;
  std::string short_url;
  // For the link's whole life. `clicks` includes the last two.
  std::int64_t clicks = 0;
  std::int64_t bots = 0;
  std::int64_t imported_clicks = 0;
  std::int64_t cdn_clicks = 0;
  ClickReport report;
};

struct GroupStats {
  GroupQuery group;  // with the owner set, unless it is for everybody's links
  ClickReport report;
};

struct TopQuery {
  GroupQuery group;
  RangeQuery range;  // without `from` or `to`, links are ranked by their totals
  std::string cursor;
  std::int64_t limit = 10;
};

struct TopLink : RankedLink {
  std::string short_url;
};

struct TopLinks {
  std::vector<TopLink> links;
  std::optional<std::string> next_cursor;
  Coverage coverage;
  std::vector<std::string> warnings;
};

struct TagPage {
  std::vector<TagTotals> tags;
  std::optional<std::string> next_cursor;
  Coverage coverage;
};

// Reads the counts. A bad query is a 400 Problem, and one for links that are not the caller's a
// 403.
struct ClickStats {
  const Settings& settings;
  Database& database;
  const Domains& domains;

  // The links in the group that the caller may see.
  LinkFilter select(const Caller& caller, const GroupQuery& group) const;

  LinkStats of_link(const Link& link, const StatsQuery& query) const;
  // A click is in the groups that its link was in when it was counted.
  GroupStats of_group(const Caller& caller, const GroupQuery& group, const StatsQuery& query) const;

  // These two go by the owners and tags that links have now.
  TopLinks top_links(const Caller& caller, const TopQuery& query) const;
  TagPage tags(const Caller& caller, const GroupQuery& group, std::string_view cursor,
               std::int64_t limit) const;
};

}  // namespace edgelink
