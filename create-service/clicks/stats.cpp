#include "create-service/clicks/stats.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <boost/algorithm/hex.hpp>
#include <chrono>
#include <optional>
#include <utility>

#include "common/text.hpp"
#include "common/utf8.hpp"
#include "create-service/clicks/click_journal.hpp"
#include "create-service/clicks/period_sums.hpp"
#include "create-service/postgres/distribution.hpp"
#include "create-service/postgres/sql_builder.hpp"

namespace edgelink {
namespace {

constexpr int kLinkStatsAttempts = 5;

// One snapshot, so that totals, series and as_of agree. Each statement in it has 10 seconds.
class StatsSnapshot {
 public:
  explicit StatsSnapshot(Database& database)
      : connection(database.connection()),
        transaction_(connection, "BEGIN ISOLATION LEVEL REPEATABLE READ READ ONLY") {
    connection.batch(
        {{"SELECT set_config('statement_timeout', '10s', true)"}, steer_planner(Plan::kAny)});
    // A connection that times out is taken for a dead server, which empties the pool.
    connection.set_timeout(std::chrono::seconds(12));
  }

  // `as_of_column` is a column of click_coverage.
  Coverage coverage(bool cdn_may_cache, const char* as_of_column = "counted_through_ms");

  Connection connection;

 private:
  Transaction transaction_;
};

Coverage StatsSnapshot::coverage(bool cdn_may_cache, const char* as_of_column) {
  const Result result =
      connection.query(fmt::format("SELECT {}, logs_through FROM click_coverage", as_of_column));
  Coverage coverage{.cdn_logs_through = result[0].optional_time(1),
                    .omits_cdn_hits = cdn_may_cache};
  if (const std::int64_t complete_ms = result[0].integer(0); complete_ms > 0) {
    coverage.as_of = from_unix_ms(complete_ms);
  } else {
    coverage.note = "No clicks have been read from the edges yet, which takes Redis. ";
  }
  if (!cdn_may_cache) {
    coverage.note += "CDNs are told not to cache this link, so every click reaches an edge.";
  } else if (coverage.cdn_logs_through) {
    coverage.note += fmt::format(
        "Redirects served from a CDN's cache are left out, except those in imported logs, the "
        "latest of which was at {}.",
        format_rfc3339(*coverage.cdn_logs_through));
  } else {
    coverage.note += "Redirects served from a CDN's cache are left out: no CDN log is imported.";
  }
  return coverage;
}

class ReportBuilder {
 public:
  explicit ReportBuilder(StatsRange range) : report_{.range = std::move(range)} {
    const TimeSpan span = report_.range.span();
    report_.series.resize(report_.range.starts().size());
    report_.breakdown_span = {std::chrono::floor<std::chrono::days>(span.from),
                              std::chrono::ceil<std::chrono::days>(span.to)};
  }

  // `read` is one of the readers in link_clicks.hpp, with its subject bound.
  void read_periods(Connection& connection,
                    const std::function<void(PeriodKind, TimeSpan, const OnPeriod&)>& read) {
    StatsRange& range = report_.range;
    range.check_precision(connection);
    const OnPeriod add_to_series = [&](const Row& period) {
      range.spread(period, [&](std::size_t point, ClickCounts counts) { add(point, counts); });
    };
    const bool by_minute = range.period_kind() == PeriodKind::kHours;
    if (by_minute) read(PeriodKind::kHours, range.span(), add_to_series);
    read(PeriodKind::kDays, range.span(), [&](const Row& day) {
      if (!by_minute) add_to_series(day);
      report_.breakdown_clicks += day.integer(kPeriodClicks);
      for (int column = kPeriodBreakdowns; Tally & tally : breakdowns_) {
        tally.add_text(day.text(column++));
      }
    });
  }

  void add_row(const ClickRow& row) {
    const Time time = from_unix_ms(std::int64_t{row.minute} * 60'000);
    if (const auto point = report_.range.point_at(time)) add(*point, counts_of(row));
    const auto [from, to] = report_.breakdown_span;
    if (row.device == Device::kBot || time < from || time >= to) return;
    report_.breakdown_clicks += row.count;
    for (std::size_t i = 0; const std::string_view label : breakdown_labels(row)) {
      breakdowns_[i++].add(label, row.count);
    }
  }

  ClickReport finish(Coverage coverage, std::size_t limit) && {
    report_.coverage = std::move(coverage);
    report_.referrers = breakdowns_[0].top(limit);
    report_.countries = breakdowns_[1].top(limit);
    report_.devices = breakdowns_[2].top(limit);
    return std::move(report_);
  }

 private:
  void add(std::size_t point, ClickCounts counts) {
    report_.series[point] += counts;
    report_.total += counts;
  }

  ClickReport report_;
  std::array<Tally, 3> breakdowns_;
};

Problem bad_stats_cursor() {
  return bad_field("cursor", "is not a next_cursor from an earlier page");
}

// A cursor is the last item's place in the order, in hex.
std::string cursor_text(std::string_view cursor) try {
  std::string text = boost::algorithm::unhex(std::string(cursor));
  if (!is_utf8(text) || text.find('\0') != std::string::npos) throw bad_stats_cursor();
  return text;
} catch (const boost::algorithm::hex_decode_error&) {
  throw bad_stats_cursor();
}

RankedLink link_at_cursor(std::string_view cursor) {
  const std::string text = cursor_text(cursor);
  std::string_view rest = text;
  const auto clicks = parse_number<std::int64_t>(take_until(rest, '/'));
  if (!clicks || *clicks < 0) throw bad_stats_cursor();
  const std::string_view domain = take_until(rest, '/');
  return {.domain = std::string(domain), .code = std::string(rest), .clicks = *clicks};
}

}  // namespace

std::vector<std::string> ClickReport::warnings() const {
  std::vector<std::string> all = range.warnings();
  if (breakdown_clicks != total.clicks) {
    all.push_back(fmt::format(
        "Referrers, countries and devices are kept by the day in UTC, so they are for the {} "
        "clicks from {} to {}.",
        breakdown_clicks, range.format(breakdown_span.from), range.format(breakdown_span.to)));
  }
  return all;
}

LinkFilter ClickStats::select(const Caller& caller, const GroupQuery& group) const {
  LinkFilter selection{.owner = group.owner.value_or(caller.owner)};
  if (selection.owner != caller.owner && !caller.admin) {
    throw forbidden("only an admin key may see another owner's links", "owner");
  }
  if (selection.owner == "*" && caller.admin) selection.owner.reset();
  if (group.tag == "") throw bad_field("tag", "must not be empty");
  if (group.tag) selection.with_tags.tags = {*group.tag};
  selection.domains = caller.domains;
  if (group.domain) {
    const std::string key = domains.key_of(*group.domain);
    if (!caller.may_use(key)) throw forbidden("this key may not use that domain", "domain");
    selection.domains = std::vector{key};
  }
  return selection;
}

// Citus has no snapshot that spans servers, so a merge that commits during the read can show its
// clicks both in the journal, on the coordinator, and in the days, on a worker. Such a read is
// repeated. The last attempt leaves the journal out instead, and has an earlier as_of for that.
LinkStats ClickStats::of_link(const Link& link, const StatsQuery& query) const {
  LinkStats stats{.domain = link.domain,
                  .code = link.code,
                  .short_url = domains.short_url(link.key()),
                  .report = {.range = StatsRange(settings, query.range)}};
  for (int attempt = 1;; ++attempt) {
    ReportBuilder builder(stats.report.range);
    std::optional<StatsSnapshot> snapshot(database);
    Connection& connection = snapshot->connection;
    builder.read_periods(connection,
                         [&](PeriodKind kind, TimeSpan span, const OnPeriod& on_period) {
                           read_link_periods(connection, kind, span, link.key(), on_period);
                         });
    for (const Row total : connection.query("SELECT clicks, bots, imported, cdn_clicks FROM "
                                            "click_totals WHERE domain = $1 AND code = $2",
                                            {link.domain, link.code})) {
      stats.clicks = total.integer(0);
      stats.bots = total.integer(1);
      stats.imported_clicks = total.integer(2);
      stats.cdn_clicks = total.integer(3);
    }
    const bool is_last = attempt == kLinkStatsAttempts;
    Coverage coverage =
        snapshot->coverage(link.cdn_ttl != 0, is_last ? "merged_through_ms" : "counted_through_ms");
    if (!is_last) {
      const JournalledClicks journalled(connection, link.key());
      const bool may_be_torn = !journalled.rows().empty() && is_distributed(connection);
      snapshot.reset();
      if (may_be_torn && !journalled.are_unmerged(database)) continue;
      for (const ClickRow& row : journalled.rows()) {
        builder.add_row(row);
      }
    }
    stats.report = std::move(builder).finish(std::move(coverage), query.limit);
    return stats;
  }
}

GroupStats ClickStats::of_group(const Caller& caller, const GroupQuery& group,
                                const StatsQuery& query) const {
  const LinkFilter selection = select(caller, group);
  ReportBuilder builder(StatsRange(settings, query.range));
  StatsSnapshot snapshot(database);
  builder.read_periods(snapshot.connection,
                       [&](PeriodKind kind, TimeSpan span, const OnPeriod& on_period) {
                         read_group_periods(snapshot.connection, kind, span, selection, on_period);
                       });
  return {{selection.owner, group.domain, group.tag},
          std::move(builder).finish(snapshot.coverage(true), query.limit)};
}

TopLinks ClickStats::top_links(const Caller& caller, const TopQuery& query) const {
  Ranking ranking{.selection = select(caller, query.group), .limit = query.limit + 1};
  StatsRange range(settings, query.range);
  if (query.range.from || query.range.to) ranking.span = range.span();
  if (!query.cursor.empty()) ranking.after = link_at_cursor(query.cursor);

  TopLinks top;
  std::vector<RankedLink> links;
  {
    StatsSnapshot snapshot(database);
    // A ranking by range reads the links' days, and not the journal.
    top.coverage =
        snapshot.coverage(true, ranking.span ? "merged_through_ms" : "counted_through_ms");
    links = most_clicked(snapshot.connection, ranking);
    if (ranking.span) range.check_precision(snapshot.connection);
  }
  top.warnings = range.warnings();
  if (std::ssize(links) > query.limit) {
    links.pop_back();
    const RankedLink& last = links.back();
    top.next_cursor = to_hex(fmt::format("{}/{}/{}", last.clicks, last.domain, last.code));
  }
  for (const RankedLink& link : links) {
    top.links.push_back({link, domains.short_url({link.domain, link.code})});
  }
  return top;
}

TagPage ClickStats::tags(const Caller& caller, const GroupQuery& group, std::string_view cursor,
                         std::int64_t limit) const {
  const LinkFilter selection = select(caller, group);
  TagPage page{.coverage = StatsSnapshot(database).coverage(true)};
  page.tags = list_tags(database, selection, cursor_text(cursor), limit + 1);
  if (std::ssize(page.tags) > limit) {
    page.tags.pop_back();
    page.next_cursor = to_hex(page.tags.back().tag);
  }
  return page;
}

}  // namespace edgelink
