#include "create-service/links/find/link_clicks.hpp"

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

// The start of every period of this length that overlaps the span.
template <typename Length>
std::vector<Time> starts_in(TimeSpan span) {
  std::vector<Time> starts;
  for (Time start = std::chrono::floor<Length>(span.from); start < span.to; start += Length(1)) {
    starts.push_back(start);
  }
  return starts;
}

// A link's hour can start at any minute. These are the starts of those that overlap the span.
std::vector<Time> starts_of_link_hours(TimeSpan span) {
  return starts_in<std::chrono::minutes>({span.from - std::chrono::minutes(59), span.to});
}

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

  // For the tables of groups.
  std::string in_group(const LinkSelection& selection) {
    return owned(selection) + " AND tag = " + bind(selection.tag.value_or(""));
  }

  // For any table that has a domain and a code.
  std::string of_selected(const LinkSelection& selection) {
    if (!selection.owner && !selection.tag) return owned(selection);
    return "(domain, code) IN (SELECT domain, code FROM links WHERE " + selected(selection) + ")";
  }

  // Keys start with the time, so only a list of times, unlike a range, lets an index use the rest.
  std::string days_of(TimeSpan span) {
    return "day = ANY (" + bind(starts_in<std::chrono::days>(span)) + "::date[])";
  }
  std::string one_of(std::string_view column, const std::vector<Time>& times) {
    return fmt::format("{} = ANY ({}::timestamptz[])", column, bind(times));
  }

  // SELECT and FROM for links' periods, and the start of WHERE.
  std::string link_periods(PeriodKind kind, TimeSpan span) {
    const bool days = kind == PeriodKind::kDays;
    return fmt::format("SELECT domain, code, {} FROM {} WHERE {}",
                       days ? kDayPeriod : kMinutePeriod,
                       days ? "click_link_day_sums" : "click_link_minute_sums",
                       days ? days_of(span) : one_of("start", starts_of_link_hours(span)));
  }

  Params params;
};

// The sum of a day's counts from the slots that start in the span. Most days lie wholly inside it.
// A Citus worker's session can be in any time zone, so this compares times without one, in UTC.
std::string sum_in_span(std::string_view count, const std::string& from, const std::string& to) {
  return fmt::format(R"(
      sum(CASE WHEN day >= {1}::timestamp AND day + 1 <= {2}::timestamp THEN {0} ELSE (
          SELECT coalesce(sum(split_part(pair, '=', 2)::bigint), 0)
          FROM unnest(string_to_array({0}_by_slot, ' ')) AS pair
          WHERE day + split_part(pair, '=', 1)::integer * slot_minutes * interval '1m'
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

// The days that wait in click_days_to_group are not in their groups yet, and are read link by link.
void read_group_days(Connection& connection, TimeSpan span, const LinkSelection& selection,
                     const OnPeriod& on_period) {
  const std::vector<std::string> waiting =
      connection
          .query(
              "SELECT ARRAY(SELECT DISTINCT day FROM click_days_to_group "
              "WHERE day >= $1::date AND day < $2::timestamp)",
              {span.from, span.to})[0]
          .text_list(0);
  ClickConditions groups;
  const std::string of_groups =
      fmt::format(R"(
      SELECT '', '', day, 1440, CASE WHEN shard < 0 THEN 60 ELSE 15 END, clicks, bots,
             clicks_by_slot, bots_by_slot, referrers, countries, devices
      FROM click_group_days WHERE {} AND {} AND (shard >= 0 OR day <> ALL ({}::date[])))",
                  groups.days_of(span), groups.in_group(selection), groups.bind(waiting));
  connection.stream(of_groups, groups.params, on_period);
  if (waiting.empty()) return;

  ClickConditions links;
  const std::string of_links = fmt::format(R"(
      SELECT '', '', day, 1440, 60, clicks, bots, clicks_by_hour, bots_by_hour, referrers,
             countries, devices
      FROM click_days WHERE day = ANY ({}::date[]) AND {})",
                                           links.bind(waiting), links.of_selected(selection));
  connection.stream(of_links, links.params, on_period);
}

// What release 1.0.0 counted by the minute is in no group, and is read link by link.
void read_group_minutes(Connection& connection, TimeSpan span, const LinkSelection& selection,
                        const OnPeriod& on_period) {
  ClickConditions groups;
  const std::string of_groups = fmt::format(
      R"(
      SELECT '', '', hour, 60, 1, clicks, bots, clicks_by_slot, bots_by_slot
      FROM click_group_hours WHERE {} AND {})",
      groups.one_of("hour", starts_in<std::chrono::hours>(span)), groups.in_group(selection));
  connection.stream(of_groups, groups.params, on_period);
  if (connection.query("SELECT max(minute) FROM click_minutes WHERE minute >= $1", {span.from})[0]
          .is_null(0)) {
    return;
  }

  ClickConditions links;
  const std::string of_links = fmt::format(
      R"(
      SELECT '', '', minute, 1, 1, sum(clicks), sum(bots), '', ''
      FROM click_minutes WHERE {} AND {} GROUP BY minute)",
      links.one_of("minute", starts_in<std::chrono::minutes>(span)), links.of_selected(selection));
  connection.stream(of_links, links.params, on_period);
}

}  // namespace

std::vector<TagTotals> list_tags(Connection& connection, const LinkSelection& selection,
                                 std::string_view after, std::int64_t limit) {
  ClickConditions where;
  const std::string sql = fmt::format(R"(
      SELECT tag COLLATE "C", count(*), coalesce(sum(clicks), 0), coalesce(sum(bots), 0)
      FROM (SELECT domain, code, unnest(tags) AS tag FROM links WHERE tags IS NOT NULL AND {}) AS tagged
      LEFT JOIN click_totals AS totals USING (domain, code)
      WHERE tag COLLATE "C" > {} GROUP BY 1 ORDER BY 1 LIMIT {})",
                                      where.selected(selection), where.bind(after), limit);
  std::vector<TagTotals> tags;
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
      WHERE day >= (now() AT TIME ZONE 'UTC' - $2::interval)::date AND clicks > 0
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

bool link_exists(Database& database, LinkKey key) {
  return !database
              .query("SELECT FROM links WHERE domain = $1 AND code = $2", {key.domain, key.code})
              .empty();
}

bool is_erased(Connection& connection, LinkKey key) {
  return !connection
              .query(
                  "SELECT code FROM links WHERE domain = $1 AND code = $2 AND erased_at IS NOT "
                  "NULL",
                  {key.domain, key.code})
              .empty();
}

bool a_link_has_tag(Connection& connection, std::string_view tag, std::string_view owner,
                    std::string_view domain) {
  return connection
      .query(
          "SELECT count(*) > 0 FROM links WHERE tags @> ARRAY[$1::text] AND owner = $2 "
          "AND domain = $3",
          {tag, owner, domain})[0]
      .boolean(0);
}

void read_link_periods(Connection& connection, PeriodKind kind, TimeSpan span, LinkKey key,
                       const OnPeriod& on_period) {
  ClickConditions where;
  const std::string sql =
      fmt::format("{} AND domain = {} AND code = {}", where.link_periods(kind, span),
                  where.bind(key.domain), where.bind(key.code));
  connection.stream(sql, where.params, on_period);
}

void read_group_periods(Connection& connection, PeriodKind kind, TimeSpan span,
                        const LinkSelection& selection, const OnPeriod& on_period) {
  (kind == PeriodKind::kDays ? read_group_days : read_group_minutes)(connection, span, selection,
                                                                     on_period);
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
