#include "create-service/clicks/link_clicks.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <chrono>
#include <tuple>
#include <vector>

namespace edgelink {
namespace {

// How many of the largest totals are looked through for a tag's links.
constexpr std::int64_t kTotalsTried = 10'000;
// How many links beyond a page have their days summed first.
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

// The periods that overlap the span. Keys start with the time, so only a list of times, unlike a
// range, lets an index use the rest of the key.
std::string periods_sql(PeriodTable table, TimeSpan span, Binder& bind) {
  using std::chrono::days, std::chrono::hours, std::chrono::minutes;
  if (table.has_days()) return "day = ANY (" + bind(starts_in<days>(span)) + "::date[])";
  // A link's hour can start at any minute.
  const std::vector<Time> starts = table.subject == Subject::kLink
                                       ? starts_in<minutes>({span.from - minutes(59), span.to})
                                       : starts_in<hours>(span);
  return "hour = ANY (" + bind(starts) + "::timestamptz[])";
}

// For any table that has an owner and a domain.
std::string owned_sql(const LinkFilter& selection, Binder& bind) {
  return filter_sql({.owner = selection.owner, .domains = selection.domains}, bind);
}

// For any table that has a domain and a code.
std::string selected_sql(const LinkFilter& selection, Binder& bind) {
  std::string filter = filter_sql(selection, bind);
  if (!selection.owner && selection.with_tags.tags.empty()) return filter;
  return "(domain, code) IN (SELECT domain, code FROM links WHERE " + filter + ")";
}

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

// `counts` is a query for the columns domain, code, magnitude, clicks and bots. Its first
// `examined` rows are looked up in `links`. coalesce() hides the selection from the planner, which
// could take it for a few links, and compare each of them with all those rows.
Result rank(Database& database, const Ranking& ranking, const std::string& counts, Binder& bind,
            std::int64_t examined, Plan plan) {
  std::string later = "true";
  if (const auto& last = ranking.after) {
    later = fmt::format("(-clicks, domain, code) > ({}::bigint, {}, {})", bind(-last->clicks),
                        bind(last->domain), bind(last->code));
  }
  const std::string sql =
      fmt::format(R"(
      SELECT domain, code, url, nullif(title, '') AS title, clicks, bots FROM (
          SELECT * FROM ({}) AS counts WHERE clicks > 0 AND {}
          ORDER BY magnitude DESC, clicks DESC, domain, code LIMIT {}) AS top
      JOIN links USING (domain, code) WHERE coalesce({}, false)
      ORDER BY magnitude DESC, clicks DESC, domain, code LIMIT {})",
                  counts, later, examined, filter_sql(ranking.selection, bind), ranking.limit);
  return run_search(database, sql, bind.params, plan);
}

// An index on the totals themselves would be rewritten with every click. So they are indexed by
// their magnitude, which seldom changes.
std::string magnitude_of(const std::string& clicks) {
  return "floor(ln(" + clicks + "::float8 / 16 + 1))::smallint";
}

// The planner has no statistics of tags, and would read all of a tag's links, however many. A
// common tag fills the page from the largest totals far sooner, so those are tried first.
Result rank_by_totals(Database& database, const Ranking& ranking) {
  const auto among = [&](auto condition, std::int64_t examined, Plan plan) {
    Binder bind;
    std::string sql = "SELECT domain, code, magnitude, clicks, bots FROM click_totals WHERE ";
    sql += condition(ranking.selection, bind);
    if (ranking.after) sql += " AND magnitude <= " + magnitude_of(bind(ranking.after->clicks));
    return rank(database, ranking, sql, bind, examined, plan);
  };
  if (ranking.selection.with_tags.tags.empty()) return among(owned_sql, ranking.limit, Plan::kAny);
  const Result page = among(owned_sql, kTotalsTried, Plan::kIndexProbes);
  return std::ssize(page) == ranking.limit ? page : among(selected_sql, ranking.limit, Plan::kAny);
}

// `links` is a condition on the domain and the code.
Result rank_by_span(Database& database, const Ranking& ranking, const std::string& links,
                    Binder& bind, Plan plan) {
  const std::string from = bind(ranking.span->from);
  const std::string to = bind(ranking.span->to);
  const std::string sql = fmt::format(
      "SELECT domain, code, 0 AS magnitude, {}, {} FROM click_link_days WHERE {} AND {} "
      "GROUP BY domain, code",
      sum_in_span("clicks", from, to), sum_in_span("bots", from, to),
      periods_sql({Subject::kLink, Period::kDay}, *ranking.span, bind), links);
  return rank(database, ranking, sql, bind, ranking.limit, plan);
}

bool ranks_before(const Rank& a, const Rank& b) {
  return std::tie(b.clicks, a.domain, a.code) < std::tie(a.clicks, b.domain, b.code);
}

}  // namespace

Rank rank_of(const Row& link) {
  return {link.integer("clicks"), std::string(link.text("domain")), std::string(link.text("code"))};
}

// No link has more clicks in a span than in all. So the days of the links with the largest totals
// are summed first. Another link can enter the page that they give only if its total is as large as
// that page's last count.
Result most_clicked(Database& database, const Ranking& ranking) {
  if (!ranking.span) return rank_by_totals(database, ranking);
  const std::int64_t tried = ranking.limit + kLeadersTried;
  const Result leaders = rank_by_totals(database, {.selection = ranking.selection, .limit = tried});
  Binder bind;
  const std::string are_leaders =
      fmt::format("(domain, code) IN (SELECT * FROM unnest({}::text[], {}::text[]))",
                  bind(array_of(leaders, [](Row link) { return link.text("domain"); })),
                  bind(array_of(leaders, [](Row link) { return link.text("code"); })));
  Result page = rank_by_span(database, ranking, are_leaders, bind, Plan::kIndexProbes);
  if (std::ssize(leaders) < tried) return page;

  bind = {};
  std::string contenders = selected_sql(ranking.selection, bind);
  if (std::ssize(page) == ranking.limit) {
    const Rank last = rank_of(page[page.size() - 1]);
    if (!ranks_before(rank_of(leaders[leaders.size() - 1]), last)) return page;
    const std::string least = bind(last.clicks) + "::bigint";
    contenders += fmt::format(
        " AND (domain, code) IN (SELECT domain, code FROM click_totals WHERE magnitude >= {} AND "
        "clicks >= {})",
        magnitude_of(least), least);
  }
  return rank_by_span(database, ranking, contenders, bind, Plan::kAny);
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

void read_periods(Connection& connection, PeriodTable table, TimeSpan span,
                  const LinkFilter& selection, const std::function<void(const Row&)>& on_period) {
  Binder bind;
  const bool of_links = table.subject == Subject::kLink;
  std::string sql = fmt::format("SELECT {}, {}, clicks, bots, {} FROM {} WHERE {} AND ",
                                of_links ? "domain, code" : "'', ''", table.period_column(),
                                fmt::join(table.tally_columns(), ", "), table.name(),
                                periods_sql(table, span, bind));
  if (of_links) {
    sql += selected_sql(selection, bind) + (selection.code ? "" : " ORDER BY domain, code");
  } else {
    const std::vector<std::string>& tags = selection.with_tags.tags;
    sql += fmt::format("tag = {} AND {}", bind(tags.empty() ? "" : tags[0]),
                       owned_sql(selection, bind));
  }
  connection.stream(sql, bind.params, on_period);
}

}  // namespace edgelink
