#include "create-service/clicks/stats.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "common/text.hpp"
#include "create-service/base/problem.hpp"
#include "create-service/clicks/retention.hpp"
#include "create-service/store/link_row.hpp"
#include "create-service/store/postgres.hpp"

namespace edgelink {
namespace {

// One snapshot, so that totals, series and as_of agree.
constexpr const char* kBeginStats = "BEGIN ISOLATION LEVEL REPEATABLE READ READ ONLY";
constexpr const char* kSetUpStats = "SET LOCAL jit = off; SET LOCAL statement_timeout = '10s'";

// LIMIT keeps each of these a lookup by key; a plain join might scan every link's rows.
constexpr const char* kLinkDays = R"(
    SELECT days.* FROM generate_series($3::timestamptz, $4::timestamptz - interval '1 us', '24h') AS t,
    LATERAL (SELECT t, clicks, bots, clicks_by_hour, bots_by_hour, referrers, countries, devices
             FROM click_days
             WHERE (day, domain, code) = ((t AT TIME ZONE 'UTC')::date, $1, $2) LIMIT 1) AS days)";

constexpr const char* kLinkMinutes = R"(
    SELECT minutes.* FROM generate_series($3::timestamptz, $4::timestamptz - interval '1 us', '1m') AS t,
    LATERAL (SELECT t, clicks, bots FROM click_minutes
             WHERE (minute, domain, code) = (t, $1, $2) LIMIT 1) AS minutes)";

constexpr const char* kTopByTotal = R"(
    SELECT domain, code, clicks, bots FROM click_totals
    WHERE clicks > 0 AND ($2::text IS NULL OR owner = $2)
    ORDER BY magnitude DESC, clicks DESC, domain, code LIMIT $1)";

constexpr const char* kTopByDays = R"(
    SELECT domain, code, sum(days.clicks) AS clicks, sum(days.bots) AS bots
    FROM click_days AS days JOIN click_totals USING (domain, code)
    WHERE ($2::text IS NULL OR owner = $2)
      AND day = ANY (ARRAY(
          SELECT (t AT TIME ZONE 'UTC')::date
          FROM generate_series($3::timestamptz, $4::timestamptz - interval '1 us', '24h') AS t))
    GROUP BY domain, code HAVING sum(days.clicks) > 0
    ORDER BY 3 DESC, domain, code LIMIT $1)";

struct SeriesInterval {
  std::string_view name;
  Duration step;
  int default_points;
};

constexpr SeriesInterval kByMinute{"minute", std::chrono::minutes(1), 60};
constexpr SeriesInterval kByHour{"hour", std::chrono::hours(1), 24};
constexpr SeriesInterval kByDay{"day", std::chrono::days(1), 30};

const SeriesInterval& interval_named(std::string_view name) {
  for (const SeriesInterval* interval : {&kByMinute, &kByHour, &kByDay}) {
    if (interval->name == name) return *interval;
  }
  throw bad_field("interval", "must be minute, hour or day");
}

Time start_of_step(Time time, Duration step) {
  return time - (time.time_since_epoch() % step + step) % step;
}

struct StatsRange {
  Time from;
  Time to;
};

StatsRange kept_range(const Settings& settings, const SeriesInterval& interval,
                      std::optional<Time> from, std::optional<Time> to) {
  const Time now = current_time();
  const bool by_minute = &interval == &kByMinute;
  const Time oldest =
      by_minute ? oldest_click_minute(settings, now) : oldest_click_day(settings, now);
  const Time end = to.value_or(now);
  if (from && *from >= end) {
    throw bad_field("from", to ? "must be earlier than to" : "must be in the past");
  }
  if (end <= oldest) {
    throw bad_field(
        "to", fmt::format("is too early: counts by the {} are kept from {} (clicks.keep_{})",
                          interval.name, format_rfc3339(oldest), by_minute ? "minutes" : "days"));
  }
  StatsRange range{.to = start_of_step(end - Time::duration(1), interval.step) + interval.step};
  range.from = from.value_or(range.to - interval.step * interval.default_points);
  range.from = start_of_step(std::max(range.from, oldest), interval.step);
  if ((range.to - range.from) / interval.step > kMaxSeriesPoints) {
    throw bad_field("from", fmt::format("and to are more than {} {}s apart; narrow the range",
                                        kMaxSeriesPoints, interval.name));
  }
  return range;
}

Coverage read_coverage(Connection& connection, bool cdn_may_cache) {
  const Result result =
      connection.query("SELECT complete_through_ms, logs_through FROM click_progress");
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

void add_to_series(LinkStats& stats, Duration step, const SeriesPoint& part) {
  if (part.start < stats.from || part.start >= stats.to) return;
  SeriesPoint& point = stats.series[static_cast<std::size_t>((part.start - stats.from) / step)];
  point.clicks += part.clicks;
  point.bots += part.bots;
}

void add_hours_to_series(LinkStats& stats, const Row& day) {
  const auto start_of = [midnight = day.time(0)](std::string_view hour) {
    return midnight + kByHour.step * parse_number<int>(hour).value_or(0);
  };
  for_each_count(day.text("clicks_by_hour"), [&](std::string_view hour, std::int64_t count) {
    add_to_series(stats, kByHour.step, {.start = start_of(hour), .clicks = count});
  });
  for_each_count(day.text("bots_by_hour"), [&](std::string_view hour, std::int64_t count) {
    add_to_series(stats, kByHour.step, {.start = start_of(hour), .bots = count});
  });
}

std::vector<LabelCount> summed_column(const Result& days, const char* column, std::size_t limit) {
  Tally tally;
  for (const Row day : days) {
    tally.add_text(day.text(column));
  }
  return tally.top(limit);
}

}  // namespace

Time parse_range_bound(std::string_view field, std::string_view text) {
  if (const auto time = parse_rfc3339(text)) return *time;
  if (const auto midnight = parse_rfc3339(std::string(text) + "T00:00:00Z")) return *midnight;
  throw bad_field(field,
                  "must be a date such as 2030-01-31 or a time such as 2030-01-31T12:00:00Z "
                  "(in a URL, write + as %2B)");
}

SeriesPoint LinkStats::range_total() const {
  SeriesPoint total{.start = from};
  for (const SeriesPoint& point : series) {
    total.clicks += point.clicks;
    total.bots += point.bots;
  }
  return total;
}

LinkStats ClickStats::of_link(const Link& link, const StatsQuery& query) const {
  const SeriesInterval& interval = interval_named(query.interval);
  const auto [from, to] = kept_range(settings, interval, query.from, query.to);
  LinkStats stats{.domain = link.domain,
                  .code = link.code,
                  .short_url = domains.short_url(link.key()),
                  .interval = std::string(interval.name),
                  .from = from,
                  .to = to};
  for (Time start = from; start < to; start += interval.step) {
    stats.series.push_back({.start = start});
  }

  Connection connection = database.connection();
  Transaction snapshot(connection, kBeginStats);
  connection.run_script(kSetUpStats);
  stats.coverage = read_coverage(connection, link.cdn_ttl != 0);
  for (const Row total : connection.query("SELECT clicks, bots, imported, cdn_clicks FROM "
                                          "click_totals WHERE domain = $1 AND code = $2",
                                          {link.domain, link.code})) {
    stats.clicks = total.integer(0);
    stats.bots = total.integer(1);
    stats.imported_clicks = total.integer(2);
    stats.cdn_clicks = total.integer(3);
  }
  const Result days =
      connection.query(kLinkDays, {link.domain, link.code, start_of_step(from, kByDay.step), to});
  const Result periods = &interval == &kByMinute
                             ? connection.query(kLinkMinutes, {link.domain, link.code, from, to})
                             : days;
  snapshot.commit();

  for (const Row period : periods) {
    if (&interval == &kByHour) {
      add_hours_to_series(stats, period);
    } else {
      add_to_series(stats, interval.step, {period.time(0), period.integer(1), period.integer(2)});
    }
  }
  stats.referrers = summed_column(days, "referrers", query.limit);
  stats.countries = summed_column(days, "countries", query.limit);
  stats.devices = summed_column(days, "devices", query.limit);
  return stats;
}

TopLinks ClickStats::top_links(const TopQuery& query) const {
  const bool by_days = query.from || query.to;
  Params params{query.limit, query.owner};
  if (by_days) {
    const auto [from, to] = kept_range(settings, kByDay, query.from, query.to);
    params.insert(params.end(), {from, to});
  }
  const std::string sql = fmt::format(
      "SELECT domain, code, url, title, clicks, bots FROM ({}) AS top JOIN links "
      "USING (domain, code) ORDER BY clicks DESC, domain, code",
      by_days ? kTopByDays : kTopByTotal);

  Connection connection = database.connection();
  Transaction snapshot(connection, kBeginStats);
  connection.run_script(kSetUpStats);
  TopLinks top{.coverage = read_coverage(connection, true)};
  for (const Row row : connection.query(sql, params)) {
    top.links.push_back({.domain = std::string(row.text(0)),
                         .code = std::string(row.text(1)),
                         .short_url = domains.short_url({row.text(0), row.text(1)}),
                         .url = std::string(row.text(2)),
                         .title = std::string(row.text(3)),
                         .clicks = row.integer(4),
                         .bots = row.integer(5)});
  }
  snapshot.commit();
  return top;
}

}  // namespace edgelink
