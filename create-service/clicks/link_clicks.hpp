#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "common/link_key.hpp"
#include "create-service/base/time.hpp"
#include "create-service/clicks/click_totals.hpp"
#include "create-service/links/find/link_filter.hpp"
#include "create-service/postgres/postgres.hpp"

// The statements that read links together with their clicks. A selection has only an owner,
// domains and one tag.

namespace edgelink {

struct TagTotals {
  std::string tag;
  std::int64_t links = 0;
  std::int64_t clicks = 0;
  std::int64_t bots = 0;
};

// The selected links' tags that sort after `after`, byte by byte, with their links' totals.
std::vector<TagTotals> list_tags(Database& database, const LinkFilter& selection,
                                 std::string_view after, std::int64_t limit);

struct RankedLink {
  std::string domain;
  std::string code;
  std::string url;
  std::string title;
  std::int64_t clicks = 0;
  std::int64_t bots = 0;
};

struct TimeSpan {
  Time from;
  Time to;  // left out
};

struct Ranking {
  LinkFilter selection;
  std::optional<TimeSpan> span;     // unset: by the links' totals
  std::optional<RankedLink> after;  // the last of the page before
  std::int64_t limit = 10;
};

// The most clicked first. Links without clicks are left out.
std::vector<RankedLink> most_clicked(Connection& connection, const Ranking& ranking);

// The domains and codes of the most clicked links that still redirect, ever or in the days since
// then. The most clicked come last, so that a cache which is too small for all keeps those.
Result live_links_by_clicks(Database& database, std::int64_t limit, std::optional<Duration> since);

// The readers below hand over periods. A period's row has these columns, and then the three
// breakdowns if it is a day.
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
// Days have a slot for each quarter of an hour, and hours one for each minute.
enum class PeriodKind { kDays, kHours };
using OnPeriod = std::function<void(const Row&)>;

// Each reads the periods that overlap `span`.
void read_link_periods(Connection& connection, PeriodKind kind, TimeSpan span, LinkKey key,
                       const OnPeriod& on_period);
// Sums over the links that were in the selection when they were clicked. They name no link.
void read_group_periods(Connection& connection, PeriodKind kind, TimeSpan span,
                        const LinkFilter& selection, const OnPeriod& on_period);
// Those of every link that is in the selection now, link after link.
void read_selected_periods(Connection& connection, PeriodKind kind, TimeSpan span,
                           const LinkFilter& selection, const OnPeriod& on_period);

}  // namespace edgelink
