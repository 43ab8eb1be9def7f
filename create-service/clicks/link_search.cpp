#include "create-service/clicks/link_search.hpp"

#include <fmt/format.h>

#include <array>
#include <string_view>
#include <utility>

#include "create-service/base/json.hpp"
#include "create-service/links/link_json.hpp"

namespace edgelink {
namespace {

// The part of a filter that `click_totals` has columns for.
LinkFilter owner_and_domains_of(const LinkFilter& filter) {
  return {.owner = filter.owner, .domains = filter.domains};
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

constexpr const char* kJoinTotals =
    "LEFT JOIN (SELECT domain, code, clicks, bots FROM click_totals) AS totals USING (domain, "
    "code)";

// Only links that have been clicked are in `click_totals`, where an index has the most clicked.
constexpr const char* kJoinClicked =
    "JOIN (SELECT domain, code, clicks, bots, magnitude FROM click_totals WHERE {} AND {} > 0) "
    "AS totals USING (domain, code)";

Result select_page(Database& database, const LinkSearch& search) {
  using Order = LinkSearch::Order;
  const auto select = [&](Binder& bind, const std::string& join, const std::string& order) {
    const std::string sql =
        fmt::format("SELECT {} FROM links {} WHERE {} ORDER BY {} OFFSET {} LIMIT {}", kLinkColumns,
                    join, filter_sql(search.filter, bind), order, search.offset, search.limit);
    return run_search(database, sql, bind.params);
  };
  const bool by_clicks = search.order == Order::kVisits || search.order == Order::kClicks;
  if (by_clicks && search.descending) {
    Binder bind;
    const std::string within = filter_sql(owner_and_domains_of(search.filter), bind);
    const bool with_bots = search.order == Order::kVisits;
    const std::string order = with_bots ? "clicks + bots DESC, code, domain"
                                        : "magnitude DESC, clicks DESC, code, domain";
    Result page = select(
        bind, fmt::format(kJoinClicked, within, with_bots ? "clicks + bots" : "clicks"), order);
    if (std::cmp_equal(page.size(), search.limit)) return page;
  }
  Binder bind;
  return select(bind, by_clicks ? kJoinTotals : "", link_order(search));
}

// The numbers of links are stored, so only the links that have clicks need be read. Their filter
// names `clicks`, so that it is checked after the join and not for every link.
// The outer join with `counted` gives a page past the last one a row, which carries the total.
constexpr const char* kSearchTags = R"(
    WITH clicked AS (
        SELECT tags, sum(clicks) AS clicks, sum(bots) AS bots
        FROM links JOIN (SELECT domain, code, clicks, bots FROM click_totals WHERE {7}) AS totals
             USING (domain, code)
        WHERE ({0} AND clicks IS NOT NULL) IS TRUE GROUP BY tags
    ), found AS (
        SELECT {1} AS tag, sum(links) AS links, sum(clicks) AS clicks, sum(bots) AS bots
        FROM (SELECT tag, links, 0 AS clicks, 0 AS bots FROM {2} AS counts
              UNION ALL SELECT unnest(tags), 0, clicks, bots FROM clicked) AS parts
        WHERE {3} GROUP BY 1 HAVING sum(links) > 0)
    SELECT tag, links, clicks, bots, total FROM (SELECT count(*) AS total FROM found) AS counted
    LEFT JOIN (SELECT * FROM found ORDER BY {4} OFFSET {5} LIMIT {6}) AS page ON true ORDER BY {4})";

}  // namespace

std::vector<ClickedLink> with_clicks(Database& database, std::vector<Link> links) {
  std::vector<LinkKey> keys(links.size());
  std::ranges::transform(links, keys.begin(), &Link::key);
  std::vector<ClickedLink> clicked;
  for (const ClickCounts& counts : click_totals(database, keys)) {
    clicked.push_back({std::move(links[clicked.size()]), counts});
  }
  return clicked;
}

Json page_json(Database& database, LinkPage page, const Domains& domains) {
  Json json = {{"links", Json::array()}, {"next_cursor", json_or_null(page.next_cursor)}};
  for (const auto& [link, counts] : with_clicks(database, std::move(page.links))) {
    Json& item = json["links"].emplace_back(link_json(link, domains));
    item["clicks"] = counts.clicks;
    item["bots"] = counts.bots;
  }
  return json;
}

std::vector<Link> numbered_page(Database& database, const LinkSearch& search) {
  std::vector<Link> links;
  for (const Row row : select_page(database, search)) {
    links.push_back(link_from_row(row));
  }
  return links;
}

// A deleted link is a disabled one, and those have an index.
ClickCounts sum_clicks(Database& database, const LinkFilter& within) {
  Binder bind;
  const std::string sql = fmt::format(R"(
      SELECT coalesce(sum(clicks), 0), coalesce(sum(bots), 0) FROM click_totals AS totals
      WHERE {0} AND NOT EXISTS (
        SELECT 1 FROM links WHERE domain = totals.domain AND code = totals.code AND {0}
                            AND disabled_at IS NOT NULL AND deleted_at IS NOT NULL))",
                                      filter_sql(owner_and_domains_of(within), bind));
  const Result sums = run_search(database, sql, bind.params);
  return {sums[0].integer(0), sums[0].integer(1)};
}

FoundTags search_tags(Database& database, const TagSearch& search) {
  constexpr std::array<std::string_view, 4> kOrders{"tag", "links", "clicks + bots", "clicks"};
  Binder bind;
  const std::string within = filter_sql(search.within, bind);
  std::string totals = filter_sql(owner_and_domains_of(search.within), bind);
  if (!search.with_clicks) totals += " AND false";
  std::string wanted = "strpos(lower(tag), lower(" + bind(search.text.value_or("")) + ")) > 0";
  if (search.after) wanted += R"( AND tag COLLATE "C" > )" + bind(*search.after);
  const std::string order =
      fmt::format("{} {}, tag", kOrders.at(static_cast<std::size_t>(search.order)),
                  search.descending ? "DESC" : "ASC");
  const std::string sql =
      fmt::format(kSearchTags, within, search.after ? R"(tag COLLATE "C")" : "tag",
                  tag_counts_sql(database, search.within, bind), wanted, order, search.offset,
                  search.limit, totals);
  FoundTags found;
  for (const Row& row : run_search(database, sql, bind.params)) {
    found.total = row.integer("total");
    if (row.is_null("tag")) continue;
    found.tags.push_back({std::string(row.text("tag")), row.integer("links"), row.integer("clicks"),
                          row.integer("bots")});
  }
  return found;
}

}  // namespace edgelink
