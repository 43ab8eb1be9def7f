#include "create-service/store/link_clicks.hpp"

#include <fmt/format.h>

#include <chrono>
#include <utility>

namespace edgelink {
namespace {

constexpr const char* kDayPeriod =
    "day, minutes, slot_minutes, clicks, bots, clicks_by_slot, bots_by_slot, referrers, countries, "
    "devices";
constexpr const char* kMinutePeriod =
    "start, minutes, 1, clicks, bots, clicks_by_slot, bots_by_slot";

// Makes conditions, and collects their parameters.
class ClickConditions {
 public:
  std::string bind(Param value) {
    params.push_back(std::move(value));
    return '$' + std::to_string(params.size());
  }

  // For any table that has an owner and a domain.
  std::string owned(const LinkSelection& selection) {
    std::string sql = "true";
    if (selection.owner) sql += " AND owner = " + bind(*selection.owner);
    if (selection.domains) sql += " AND domain = ANY (" + bind(*selection.domains) + "::text[])";
    return sql;
  }

  // For `links`.
  std::string selected(const LinkSelection& selection) {
    std::string sql = owned(selection);
    if (selection.tag) sql += " AND tags @> ARRAY[" + bind(*selection.tag) + "::text]";
    return sql;
  }

  // For any table that has a domain and a code.
  std::string of_selected(const LinkSelection& selection) {
    if (!selection.owner && !selection.tag) return owned(selection);
    return "(domain, code) IN (SELECT domain, code FROM links WHERE " + selected(selection) + ")";
  }

  // Keys start with the time, so only a list of times, unlike a range, lets an index use the rest.
  std::string days_of(TimeSpan span) {
    return listed("day", "::date", std::chrono::floor<std::chrono::days>(span.from), span.to,
                  "24h");
  }
  std::string hours_of(std::string_view column, TimeSpan span, std::string_view step) {
    return listed(column, "", std::chrono::floor<std::chrono::hours>(span.from), span.to, step);
  }

  // SELECT and FROM for links' periods, and the start of WHERE.
  std::string link_periods(PeriodKind kind, TimeSpan span) {
    const bool days = kind == PeriodKind::kDays;
    return fmt::format("SELECT domain, code, {} FROM {} WHERE {}",
                       days ? kDayPeriod : kMinutePeriod,
                       days ? "click_link_day_sums" : "click_link_minute_sums",
                       days ? days_of(span) : hours_of("start", span, "1m"));
  }

  Params params;

 private:
  std::string listed(std::string_view column, std::string_view cast, Time first, Time end,
                     std::string_view step) {
    return fmt::format(
        "{} = ANY (ARRAY(SELECT generate_series({}::timestamptz, {}::timestamptz, '{}'){}))",
        column, bind(first), bind(end - Time::duration(1)), step, cast);
  }
};

// The sum of a day's counts from the slots that start in the span. Most days lie wholly inside it.
std::string sum_in_span(std::string_view count, const std::string& from, const std::string& to) {
  return fmt::format(R"(
      sum(CASE WHEN day >= {1}::timestamptz AND day + 1 <= {2}::timestamptz THEN {0} ELSE (
          SELECT coalesce(sum(split_part(pair, '=', 2)::bigint), 0)
          FROM unnest(string_to_array({0}_by_slot, ' ')) AS pair
          WHERE day::timestamptz + split_part(pair, '=', 1)::integer * slot_minutes * interval '1m'
                BETWEEN {1} AND {2} - interval '1 us') END) AS {0})",
                     count, from, to);
}

std::string counts_to_rank(const Ranking& ranking, ClickConditions& where) {
  const LinkSelection& selection = ranking.selection;
  if (ranking.span) {
    const std::string from = where.bind(ranking.span->from);
    const std::string to = where.bind(ranking.span->to);
    return fmt::format(
        "SELECT domain, code, 0 AS magnitude, {}, {} FROM click_link_day_sums WHERE {} AND {} "
        "GROUP BY domain, code",
        sum_in_span("clicks", from, to), sum_in_span("bots", from, to),
        where.days_of(*ranking.span), where.of_selected(selection));
  }
  std::string sql = "SELECT domain, code, magnitude, clicks, bots FROM click_totals WHERE ";
  sql += selection.tag ? where.of_selected(selection) : where.owned(selection);
  if (!ranking.after) return sql;
  return sql + fmt::format(" AND magnitude <= floor(ln({}::float8 / 16 + 1))::smallint",
                           where.bind(ranking.after->clicks));
}

}  // namespace

void limit_report_time(Connection& connection) {
  connection.run_script("SET LOCAL jit = off; SET LOCAL statement_timeout = '10s'");
  // A connection that times out is taken for a dead server, which empties the pool.
  connection.set_timeout(std::chrono::seconds(12));
}

std::vector<ClickCounts> click_totals(Database& database, const std::vector<LinkKey>& keys) {
  std::vector<ClickCounts> totals(keys.size());
  if (keys.empty()) return totals;
  std::vector<std::string_view> domains;
  std::vector<std::string_view> codes;
  for (const LinkKey key : keys) {
    domains.push_back(key.domain);
    codes.push_back(key.code);
  }
  for (const Row row : database.query(R"(
           SELECT position - 1, clicks, bots
           FROM unnest($1::text[], $2::text[]) WITH ORDINALITY AS wanted (domain, code, position),
           LATERAL (SELECT clicks, bots FROM click_totals
                    WHERE (domain, code) = (wanted.domain, wanted.code) LIMIT 1) AS totals)",
                                      {domains, codes})) {
    totals.at(static_cast<std::size_t>(row.integer(0))) = {row.integer(1), row.integer(2)};
  }
  return totals;
}

std::vector<TagTotals> list_tags(Database& database, const LinkSelection& selection,
                                 std::string_view after, std::int64_t limit) {
  ClickConditions where;
  const std::string sql = fmt::format(R"(
      SELECT tag COLLATE "C", count(*), coalesce(sum(clicks), 0), coalesce(sum(bots), 0)
      FROM (SELECT domain, code, unnest(tags) AS tag FROM links WHERE tags IS NOT NULL AND {}) AS tagged
      LEFT JOIN click_totals AS totals USING (domain, code)
      WHERE tag COLLATE "C" > {} GROUP BY 1 ORDER BY 1 LIMIT {})",
                                      where.selected(selection), where.bind(after), limit);
  std::vector<TagTotals> tags;
  Connection connection = database.connection();
  const Transaction transaction(connection, "BEGIN READ ONLY");
  limit_report_time(connection);
  for (const Row row : connection.query(sql, where.params)) {
    tags.push_back({std::string(row.text(0)), row.integer(1), row.integer(2), row.integer(3)});
  }
  return tags;
}

std::vector<RankedLink> most_clicked(Connection& connection, const Ranking& ranking) {
  ClickConditions where;
  std::string later = "true";
  if (const auto& last = ranking.after) {
    later = fmt::format("(-clicks, domain, code) > ({}::bigint, {}, {})", where.bind(-last->clicks),
                        where.bind(last->domain), where.bind(last->code));
  }
  const std::string sql = fmt::format(R"(
      SELECT domain, code, url, title, clicks, bots FROM (
          SELECT * FROM ({}) AS counts WHERE clicks > 0 AND {}
          ORDER BY magnitude DESC, clicks DESC, domain, code LIMIT {}) AS top
      JOIN links USING (domain, code) WHERE {} ORDER BY clicks DESC, domain, code)",
                                      counts_to_rank(ranking, where), later, ranking.limit,
                                      where.owned(ranking.selection));
  std::vector<RankedLink> links;
  for (const Row row : connection.query(sql, where.params)) {
    links.push_back({std::string(row.text(0)), std::string(row.text(1)), std::string(row.text(2)),
                     std::string(row.text(3)), row.integer(4), row.integer(5)});
  }
  return links;
}

Result live_links_by_clicks(Database& database, std::int64_t limit, std::optional<Duration> since) {
  constexpr const char* kEver = R"(
      SELECT domain, code, magnitude, clicks FROM click_totals
      WHERE clicks > 0 ORDER BY magnitude DESC, clicks DESC)";
  constexpr const char* kLately = R"(
      SELECT domain, code, 0 AS magnitude, sum(clicks) AS clicks FROM click_link_day_sums
      WHERE day >= (now() - $2::interval)::date AND clicks > 0
      GROUP BY domain, code ORDER BY clicks DESC)";
  Params params{limit};
  if (since) params.emplace_back(*since);
  Connection connection = database.connection();
  connection.set_timeout(std::chrono::minutes(10));
  return connection.query(fmt::format(R"(
      SELECT domain, code FROM (
          SELECT ranked.* FROM ({}) AS ranked JOIN links USING (domain, code)
          WHERE disabled_at IS NULL AND coalesce(expires_at > now(), true)
          ORDER BY magnitude DESC, clicks DESC LIMIT $1
      ) AS live ORDER BY clicks)",
                                      since ? kLately : kEver),
                          params);
}

// The conditions on tags are those of two indexes.
Result add_to_existing_totals(Connection& connection, const NewClicks& added) {
  return connection.query(
      R"(
      UPDATE click_totals AS total
      SET clicks = total.clicks + new.clicks, bots = total.bots + new.bots,
          cdn_clicks = total.cdn_clicks + new.clicks * $5::boolean::integer
      FROM (SELECT unnest($1::text[]) AS domain, unnest($2::text[]) AS code,
                   unnest($3::bigint[]) AS clicks, unnest($4::bigint[]) AS bots,
                   generate_series(0, cardinality($1) - 1) AS position) AS new
      WHERE total.domain = new.domain AND total.code = new.code
      RETURNING position, owner, coalesce(
          (SELECT tags FROM links
           WHERE domain = total.domain AND code = total.code AND cardinality(tags) <= 16),
          (SELECT tags FROM links
           WHERE domain = total.domain AND code = total.code AND cardinality(tags) > 16)))",
      {added.domains, added.codes, added.clicks, added.bots, added.from_cdn_log});
}

// A handover may make the row meanwhile, and then its owner is the right one.
Result add_to_new_totals(Connection& connection, const NewClicks& added) {
  return connection.query(
      R"(
      WITH known AS (
          SELECT new.*, owner, tags
          FROM unnest($1::text[], $2::text[], $3::bigint[], $4::bigint[])
               WITH ORDINALITY AS new (domain, code, clicks, bots, position)
          JOIN links USING (domain, code)
      ), inserted AS (
          INSERT INTO click_totals AS total (domain, code, owner, clicks, bots, cdn_clicks)
          SELECT domain, code, owner, clicks, bots, clicks * $5::boolean::integer FROM known
          ON CONFLICT (domain, code) DO UPDATE
          SET clicks = total.clicks + excluded.clicks, bots = total.bots + excluded.bots,
              cdn_clicks = total.cdn_clicks + excluded.cdn_clicks
      )
      SELECT position - 1, owner, tags FROM known)",
      {added.domains, added.codes, added.clicks, added.bots, added.from_cdn_log});
}

bool link_exists(Database& database, LinkKey key) {
  return !database
              .query("SELECT FROM links WHERE domain = $1 AND code = $2", {key.domain, key.code})
              .empty();
}

Result take_erased_tags(Connection& connection) {
  return connection.query(R"(
      WITH taken AS (DELETE FROM click_erased_tags RETURNING *)
      SELECT DISTINCT tag, owner, domain FROM taken WHERE NOT EXISTS (
          SELECT FROM links WHERE tags @> ARRAY[tag] AND (owner, domain) = (taken.owner, taken.domain)))");
}

void read_link_periods(Connection& connection, PeriodKind kind, TimeSpan span, LinkKey key,
                       const OnPeriod& on_period) {
  ClickConditions where;
  const std::string sql =
      fmt::format("{} AND domain = {} AND code = {}", where.link_periods(kind, span),
                  where.bind(key.domain), where.bind(key.code));
  connection.stream(sql, where.params, on_period);
}

// What release 1.0.0 counted by the minute is in no group, nor are the days that wait in
// click_days_to_group. Those are read link by link.
void read_group_periods(Connection& connection, PeriodKind kind, TimeSpan span,
                        const LinkSelection& selection, const OnPeriod& on_period) {
  ClickConditions where;
  const std::string group = fmt::format("tag = {} AND {}", where.bind(selection.tag.value_or("")),
                                        where.owned(selection));
  const std::string links = where.of_selected(selection);
  const std::string sql = kind == PeriodKind::kDays
                              ? fmt::format(R"(
      WITH waiting AS (SELECT ARRAY(SELECT DISTINCT day FROM click_days_to_group WHERE {0}) AS days)
      SELECT '', '', day, 1440, CASE WHEN shard < 0 THEN 60 ELSE 15 END, clicks, bots,
             clicks_by_slot, bots_by_slot, referrers, countries, devices
      FROM click_group_days
      WHERE {0} AND {1} AND (shard >= 0 OR day <> ALL ((SELECT days FROM waiting)::date[]))
      UNION ALL
      SELECT '', '', day, 1440, 60, clicks, bots, clicks_by_hour, bots_by_hour, referrers,
             countries, devices
      FROM click_days WHERE day = ANY ((SELECT days FROM waiting)::date[]) AND {2}
                        AND (SELECT cardinality(days) > 0 FROM waiting))",
                                            where.days_of(span), group, links)
                              : fmt::format(R"(
      SELECT '', '', hour, 60, 1, clicks, bots, clicks_by_slot, bots_by_slot
      FROM click_group_hours WHERE {0} AND {2}
      UNION ALL
      SELECT '', '', minute, 1, 1, sum(clicks), sum(bots), '', ''
      FROM click_minutes WHERE {1} AND {3} AND EXISTS (SELECT FROM click_minutes WHERE {1})
      GROUP BY minute)",
                                            where.hours_of("hour", span, "1h"),
                                            where.hours_of("minute", span, "1m"), group, links);
  connection.stream(sql, where.params, on_period);
}

void read_selected_periods(Connection& connection, PeriodKind kind, TimeSpan span,
                           const LinkSelection& selection, const OnPeriod& on_period) {
  ClickConditions where;
  const std::string sql = fmt::format("{} AND {} ORDER BY domain, code",
                                      where.link_periods(kind, span), where.of_selected(selection));
  connection.stream(sql, where.params, on_period);
}

Result hourly_days_after(Connection& connection, Time day, LinkKey after, std::int64_t limit) {
  return connection.query(R"(
      SELECT domain, code, day, 1440, 60, clicks, bots, clicks_by_hour, bots_by_hour, referrers,
             countries, devices, owner, tags
      FROM click_days JOIN links USING (domain, code)
      WHERE (day, domain, code) > ($1::date, $2, $3) AND day <= $1::date
      ORDER BY day, domain, code LIMIT $4)",
                          {day, after.domain, after.code, limit});
}

}  // namespace edgelink
