#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <string>

#include "create-service/clicks/period_sums.hpp"
#include "create-service/links/find/link_filter.hpp"

// The statements that read links together with their clicks. A selection has only an owner,
// domains, and one tag or one code.

namespace edgelink {

struct TimeSpan {
  bool contains(Time time) const { return from <= time && time < to; }

  Time from;
  Time to;  // left out
};

// A link's place in a ranking.
struct Rank {
  std::int64_t clicks = 0;
  std::string domain;
  std::string code;
};

struct Ranking {
  LinkFilter selection;
  std::optional<TimeSpan> span;  // unset: by the links' totals
  std::optional<Rank> after;     // the last of the page before
  std::int64_t limit = 10;
};

// The most clicked first, without those that have no clicks. The columns are domain, code, url,
// title, clicks and bots.
Result most_clicked(Database& database, const Ranking& ranking);
Rank rank_of(const Row& link);

// The domains and codes of the most clicked links that still redirect, ever or in the days since
// then. The most clicked come last, so that a cache which is too small for all keeps those.
Result live_links_by_clicks(Database& database, std::int64_t limit, std::optional<Duration> since);

// A stored period has these columns, and then the three breakdowns if it is a day.
enum PeriodColumn {
  kPeriodDomain,
  kPeriodCode,
  kPeriodStart,
  kPeriodClicks,
  kPeriodBots,
  kPeriodClicksBySlot,
  kPeriodBotsBySlot,
  kPeriodBreakdowns,
};

// Hands over the periods that overlap `span`. Those of links are for the links that are selected
// now, and come link after link. Those of groups are for the links that were selected when they
// were clicked, and name no link.
void read_periods(Connection& connection, PeriodTable table, TimeSpan span,
                  const LinkFilter& selection, const std::function<void(const Row&)>& on_period);

}  // namespace edgelink
