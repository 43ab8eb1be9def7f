#include "create-service/clicks/link_clicks.hpp"

#include <fmt/format.h>

#include <chrono>
#include <tuple>
#include <utility>

#include "create-service/links/find/link_counts.hpp"

namespace edgelink {
namespace {

constexpr const char* kDayPeriod =
    "day, clicks, bots, clicks_by_slot, bots_by_slot, referrers, countries, devices";
constexpr const char* kHourPeriod = "hour, clicks, bots, clicks_by_slot, bots_by_slot";

constexpr std::int64_t kLeadersTried = 300;

// The start of every period of this length that overlaps the span.
template <typename Length>
std::vector<Time> starts_in(TimeSpan span) {
  std::vector<Time> starts;
  for (Time start = std::chrono::floor<Length>(span.from); start < span.to; start += Length(1)) {
    starts.push_back(start);
  }
  return starts;
}

// Makes conditions, and collects their parameters.
struct ClickConditions {
  // For any table that has an owner and a domain.
  std::string owned(const LinkFilter& selection) {
    return filter_sql({.owner = selection.owner, .domains = selection.domains}, bind);
  }

  // For any table that has a domain and a code.
  std::string of_selected(const LinkFilter& selection) {
    if (!selection.owner && selection.with_tags.tags.empty()) return owned(selection);
    return "(domain, code) IN (SELECT domain, code FROM links WHERE " +
           filter_sql(selection, bind) + ")";
  }

  // Keys start with the time, so only a list of times, unlike a range, lets an index use the rest.
  std::string days_of(TimeSpan span) {
    return "day = ANY (" + bind(starts_in<std::chrono::days>(span)) + "::date[])";
  }

  // SELECT and FROM for links' periods, and the start of WHERE. A link's hour can start at any
  // minute.
  std::string link_periods(PeriodKind kind, TimeSpan span) {
    if (kind == PeriodKind::kDays) {
      return fmt::format("SELECT domain, code, {} FROM click_link_days WHERE {}", kDayPeriod,
                         days_of(span));
    }
    return fmt::format(
        "SELECT domain, code, {} FROM click_link_hours WHERE hour = ANY ({}::timestamptz[])",
        kHourPeriod,
        bind(starts_in<std::chrono::minutes>({span.from - std::chrono::minutes(59), span.to})));
  }

  Binder bind;
};

// The sum of a day's counts from the slots that start in the span. Most days lie wholly inside it.
// A Citus worker's session can be in any time zone, so this compares times without one, in UTC.
std::string sum_in_span(std::string_view count, const std::string& from, const std::string& to) {
  return fmt::format(R"(
      sum(CASE WHEN day >= {1}::timestamp AND day + 1 <= {2}::timestamp THEN {0} ELSE (
          SELECT coalesce(sum(split_part(pair, '=', 2)::bigint), 0)
          FROM unnest(string_to_array({0}_by_slot, ' ')) AS pair
          WHERE day + split_part(pair, '=', 1)::integer * interval '15m'
                BETWEEN {1} AND {2} - interval '1 us') END) AS {0})",
                     count, from, to);
}

// `counts` is a query for the columns domain, code, magnitude, clicks and bots.
std::vector<RankedLink> rank(Connection& connection, const Ranking& ranking,
                             const std::string& counts, ClickConditions& where) {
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
                                      counts, later, ranking.limit, where.owned(ranking.selection));
  std::vector<RankedLink> links;
  for (const Row row : connection.query(sql, where.bind.params)) {
    links.push_back({std::string(row.text(0)), std::string(row.text(1)), std::string(row.text(2)),
                     std::string(row.text(3)), row.integer(4), row.integer(5)});
  }
  return links;
}

std::string magnitude_of(const std::string& clicks) {
  return "floor(ln(" + clicks + "::float8 / 16 + 1))::smallint";
}

std::vector<RankedLink> rank_by_totals(Connection& connection, const Ranking& ranking) {
  ClickConditions where;
  const LinkFilter& selection = ranking.selection;
  std::string sql = "SELECT domain, code, magnitude, clicks, bots FROM click_totals WHERE ";
  sql += selection.with_tags.tags.empty() ? where.owned(selection) : where.of_selected(selection);
  if (ranking.after) sql += " AND magnitude <= " + magnitude_of(where.bind(ranking.after->clicks));
  return rank(connection, ranking, sql, where);
}

// `links` is a condition on the domain and the code.
std::vector<RankedLink> rank_by_span(Connection& connection, const Ranking& ranking,
                                     const std::string& links, ClickConditions& where) {
  const std::string from = where.bind(ranking.span->from);
  const std::string to = where.bind(ranking.span->to);
  const std::string sql = fmt::format(
      "SELECT domain, code, 0 AS magnitude, {}, {} FROM click_link_days WHERE {} AND {} "
      "GROUP BY domain, code",
      sum_in_span("clicks", from, to), sum_in_span("bots", from, to), where.days_of(*ranking.span),
      links);
  return rank(connection, ranking, sql, where);
}

bool ranks_before(const RankedLink& a, const RankedLink& b) {
  return std::tie(b.clicks, a.domain, a.code) < std::tie(a.clicks, b.domain, b.code);
}

}  // namespace

// The page's tags are found first, so that only their links are read.
std::vector<TagTotals> list_tags(Database& database, const LinkFilter& selection,
                                 std::string_view after, std::int64_t limit) {
  Binder bind;
  LinkFilter counted = selection;
  counted.without_deleted = true;
  const std::string names = fmt::format(
      R"(SELECT ARRAY(SELECT tag FROM {} AS counts WHERE tag COLLATE "C" > {} ORDER BY tag COLLATE "C" LIMIT {}))",
      tag_counts_sql(database, counted, bind), bind(after), limit);
  LinkFilter tagged = selection;
  tagged.with_tags.tags = run_search(database, names, bind.params)[0].text_list(0);
  if (tagged.with_tags.tags.empty()) return {};

  bind = {};
  const std::string sums = fmt::format(R"(
      SELECT tag COLLATE "C", count(*), coalesce(sum(clicks), 0), coalesce(sum(bots), 0)
      FROM (SELECT domain, code, unnest(tags) AS tag FROM links WHERE {}) AS tagged
      LEFT JOIN click_totals AS totals USING (domain, code)
      WHERE tag = ANY ({}::text[]) GROUP BY 1 ORDER BY 1)",
                                       filter_sql(tagged, bind), bind(tagged.with_tags.tags));
  std::vector<TagTotals> tags;
  for (const Row row : run_search(database, sums, bind.params)) {
    tags.push_back({std::string(row.text(0)), row.integer(1), row.integer(2), row.integer(3)});
  }
  return tags;
}

// No link has more clicks in a span than in all. So the days of the links with the largest totals
// are summed first, and the page that they give shows how large any other's total would have to be.
std::vector<RankedLink> most_clicked(Connection& connection, const Ranking& ranking) {
  if (!ranking.span) return rank_by_totals(connection, ranking);
  const std::int64_t tried = ranking.limit + kLeadersTried;
  const std::vector<RankedLink> leaders =
      rank_by_totals(connection, {.selection = ranking.selection, .limit = tried});
  ClickConditions few;
  const std::string are_leaders =
      fmt::format("(domain, code) IN (SELECT * FROM unnest({}::text[], {}::text[]))",
                  few.bind(array_of(leaders, &RankedLink::domain)),
                  few.bind(array_of(leaders, &RankedLink::code)));
  std::vector<RankedLink> page = rank_by_span(connection, ranking, are_leaders, few);
  const bool is_full = std::ssize(page) == ranking.limit;
  if (std::ssize(leaders) < tried || (is_full && !ranks_before(leaders.back(), page.back())))
    return page;

  ClickConditions all;
  std::string contenders = all.of_selected(ranking.selection);
  if (is_full) {
    const std::string least = all.bind(page.back().clicks) + "::bigint";
    contenders += fmt::format(
        " AND (domain, code) IN (SELECT domain, code FROM click_totals WHERE magnitude >= {} AND "
        "clicks >= {})",
        magnitude_of(least), least);
  }
  return rank_by_span(connection, ranking, contenders, all);
}

Result live_links_by_clicks(Database& database, std::int64_t limit, std::optional<Duration> since) {
  constexpr const char* kEver = R"(
      SELECT domain, code, magnitude, clicks FROM click_totals
      WHERE clicks > 0 ORDER BY magnitude DESC, clicks DESC)";
  constexpr const char* kLately = R"(
      SELECT domain, code, 0 AS magnitude, sum(clicks) AS clicks FROM click_link_days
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

void read_link_periods(Connection& connection, PeriodKind kind, TimeSpan span, LinkKey key,
                       const OnPeriod& on_period) {
  ClickConditions where;
  const std::string sql =
      fmt::format("{} AND domain = {} AND code = {}", where.link_periods(kind, span),
                  where.bind(key.domain), where.bind(key.code));
  connection.stream(sql, where.bind.params, on_period);
}

void read_group_periods(Connection& connection, PeriodKind kind, TimeSpan span,
                        const LinkFilter& selection, const OnPeriod& on_period) {
  ClickConditions where;
  const bool days = kind == PeriodKind::kDays;
  const std::vector<std::string>& tags = selection.with_tags.tags;
  const std::string sql = fmt::format(
      "SELECT '', '', {} FROM {} WHERE tag = {} AND {} AND {}", days ? kDayPeriod : kHourPeriod,
      days ? "click_group_days" : "click_group_hours", where.bind(tags.empty() ? "" : tags[0]),
      where.owned(selection),
      days ? where.days_of(span)
           : "hour = ANY (" + where.bind(starts_in<std::chrono::hours>(span)) + "::timestamptz[])");
  connection.stream(sql, where.bind.params, on_period);
}

void read_selected_periods(Connection& connection, PeriodKind kind, TimeSpan span,
                           const LinkFilter& selection, const OnPeriod& on_period) {
  ClickConditions where;
  const std::string sql = fmt::format("{} AND {} ORDER BY domain, code",
                                      where.link_periods(kind, span), where.of_selected(selection));
  connection.stream(sql, where.bind.params, on_period);
}

}  // namespace edgelink
