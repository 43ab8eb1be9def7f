#include "create-service/links/find/link_search.hpp"

#include <fmt/format.h>

#include <array>
#include <chrono>
#include <string_view>
#include <utility>

namespace edgelink {
namespace {

// A WHERE clause, and the parameters of the statement that it is in.
struct SearchConditions {
  explicit SearchConditions(const LinkSelection& within) {
    if (within.owner) add("owner = {}", *within.owner);
    if (within.domains) add("domain = ANY ({}::text[])", *within.domains);
  }

  std::string bind(Param value) {
    params.push_back(std::move(value));
    return '$' + std::to_string(params.size());
  }

  void add(fmt::format_string<std::string> condition, Param value) {
    sql += " AND " + fmt::format(condition, bind(std::move(value)));
  }

  // Returns whether the search has any.
  bool add_filters(const LinkSearch& search) {
    const std::size_t length = sql.size();
    if (search.text) {
      add(R"(strpos(lower(concat_ws(chr(10), code, url, title, array_to_string(tags, chr(10)))
                          COLLATE "default"), lower({})) > 0)",
          *search.text);
    }
    if (!search.with_tags.tags.empty()) sql += " AND " + has_tags(search.with_tags);
    if (!search.without_tags.tags.empty()) {
      sql += " AND (" + has_tags(search.without_tags) + ") IS NOT TRUE";
    }
    if (search.created_from) add("created_at >= {}", *search.created_from);
    if (search.created_through) add("created_at <= {}", *search.created_through);
    if (search.key_id) add("key_id = {}", *search.key_id);
    if (search.without_expired) sql += " AND (expires_at > now()) IS NOT FALSE";
    return sql.size() > length;
  }

  std::string has_tags(const TagFilter& filter) {
    return fmt::format("tags {} {}::text[]", filter.needs_all ? "@>" : "&&", bind(filter.tags));
  }

  std::string sql = "true";
  Params params;
};

// PostgreSQL would go on with a search after we had stopped waiting for it, and a key could then
// pile up any number of them. Compiling one takes longer than it saves.
Result run_search(Database& database, const std::string& sql, Params params) {
  Connection connection = database.connection();
  connection.set_timeout(std::chrono::seconds(11));
  return connection.batch(
      {{"SELECT set_config('statement_timeout', '10s', true), set_config('jit', 'off', true)"},
       {sql, std::move(params)}})[1];
}

std::string link_order(const LinkSearch& search) {
  constexpr std::array<std::string_view, 7> kOrders{"created_at {0}, code {0}, domain {0}",
                                                    "code {0}, domain {0}",
                                                    "url {0}, code, domain",
                                                    "coalesce(title, '') {0}, code, domain",
                                                    "coalesce(clicks + bots, 0) {0}, code, domain",
                                                    "coalesce(clicks, 0) {0}, code, domain",
                                                    "random()"};
  return fmt::format(fmt::runtime(kOrders.at(static_cast<std::size_t>(search.order))),
                     search.descending ? "DESC" : "ASC");
}

constexpr const char* kJoinClicks =
    "LEFT JOIN (SELECT domain, code, clicks, bots FROM click_totals) AS totals USING (domain, "
    "code)";

// Only links that have been clicked are in `click_totals`, where an index has the most clicked.
constexpr const char* kClickedLinks =
    "links JOIN (SELECT domain, code, clicks, magnitude FROM click_totals WHERE {} AND clicks > 0) "
    "AS totals USING (domain, code)";

Result select_page(Database& database, const LinkSearch& search) {
  using Order = LinkSearch::Order;
  SearchConditions where(search.within);
  const std::string within = where.sql;
  const bool is_filtered = where.add_filters(search);
  const auto select = [&](const std::string& source, const std::string& order) {
    return run_search(
        database,
        fmt::format(
            "SELECT {} FROM {} WHERE deleted_at IS NULL AND {} ORDER BY {} OFFSET {} LIMIT {}",
            kLinkColumns, source, where.sql, order, search.offset, search.limit),
        where.params);
  };
  if (search.order == Order::kClicks && search.descending && !is_filtered) {
    Result page =
        select(fmt::format(kClickedLinks, within), "magnitude DESC, clicks DESC, code, domain");
    if (std::cmp_equal(page.size(), search.limit)) return page;
  }
  const bool by_clicks = search.order == Order::kVisits || search.order == Order::kClicks;
  return select(std::string("links ") + (by_clicks ? kJoinClicks : ""), link_order(search));
}

}  // namespace

std::vector<ClickedLink> search_links(Database& database, const LinkSearch& search) {
  std::vector<ClickedLink> found;
  for (const Row& row : select_page(database, search)) {
    found.push_back({.link = link_from_row(row)});
  }
  std::vector<LinkKey> keys;
  keys.reserve(found.size());
  for (const ClickedLink& each : found) {
    keys.push_back(each.link.key());
  }
  const std::vector<ClickCounts> counts = click_totals(database, keys);
  for (std::size_t i = 0; i < found.size(); ++i) {
    found[i].counts = counts[i];
  }
  return found;
}

std::int64_t count_links(Database& database, const LinkSearch& search) {
  SearchConditions where(search.within);
  if (!where.add_filters(search)) {
    const Result sum = database.query("SELECT coalesce(sum(links) FILTER (WHERE " + where.sql +
                                          "), 0), count(*) = count(owner) FROM link_counts",
                                      where.params);
    if (sum[0].boolean(1)) return sum[0].integer(0);
  }
  return run_search(database,
                    "SELECT count(*) FROM links WHERE deleted_at IS NULL AND " + where.sql,
                    std::move(where.params))[0]
      .integer(0);
}

// A deleted link is a disabled one, and those have an index.
ClickCounts sum_clicks(Database& database, const LinkSelection& within) {
  const SearchConditions where(within);
  const Result sums = run_search(database,
                                 fmt::format(R"(
      SELECT coalesce(sum(clicks), 0), coalesce(sum(bots), 0) FROM click_totals AS totals
      WHERE {0} AND NOT EXISTS (
        SELECT FROM links WHERE domain = totals.domain AND code = totals.code AND {0}
                            AND disabled_at IS NOT NULL AND deleted_at IS NOT NULL))",
                                             where.sql),
                                 where.params);
  return {sums[0].integer(0), sums[0].integer(1)};
}

std::vector<Link> links_to_same_target(Database& database, const Link& wanted) {
  // OFFSET 0 leaves the planner no index but the hash's.
  static const std::string kSql = std::string("SELECT ") + kLinkColumns + R"(
    FROM (SELECT * FROM links WHERE target_hash(owner, url) = target_hash($1, $2) OFFSET 0) AS link
    WHERE owner = $1 AND url = $2 AND domain = $3 AND disabled_at IS NULL
      AND (expires_at > now()) IS NOT FALSE
    ORDER BY code = $4 DESC, created_at DESC LIMIT 100)";
  std::vector<Link> links;
  for (const Row& row :
       database.query(kSql, {wanted.owner, wanted.url, wanted.domain, wanted.code})) {
    links.push_back(link_from_row(row));
  }
  return links;
}

FoundTags search_tags(Database& database, const TagSearch& search) {
  constexpr std::array<std::string_view, 4> kOrders{"tag", "links", "clicks + bots", "clicks"};
  SearchConditions where(search.within);
  if (search.text) where.add("strpos(lower(tag), lower({})) > 0", *search.text);
  // The outer join gives a page past the last one a row, which carries the total.
  const std::string sql = fmt::format(
      R"(WITH found AS (
           SELECT tag, count(*) AS links, coalesce(sum(clicks), 0) AS clicks,
                  coalesce(sum(bots), 0) AS bots
           FROM links {0}, unnest(tags) AS tag
           WHERE tags IS NOT NULL AND deleted_at IS NULL AND {1} GROUP BY tag)
         SELECT tag, links, clicks, bots, total
         FROM (SELECT count(*) AS total FROM found) AS counted
         LEFT JOIN (SELECT * FROM found ORDER BY {2} {3}, tag OFFSET {4} LIMIT {5}) AS page ON true
         ORDER BY {2} {3}, tag)",
      search.with_clicks ? kJoinClicks : "CROSS JOIN (SELECT 0 AS clicks, 0 AS bots) AS none",
      where.sql, kOrders.at(static_cast<std::size_t>(search.order)),
      search.descending ? "DESC" : "ASC", search.offset, search.limit);
  FoundTags found;
  for (const Row& row : run_search(database, sql, std::move(where.params))) {
    found.total = row.integer("total");
    if (row.is_null("tag")) continue;
    found.tags.push_back({std::string(row.text("tag")), row.integer("links"), row.integer("clicks"),
                          row.integer("bots")});
  }
  return found;
}

}  // namespace edgelink
