#include "tools/export/export_pages.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <future>

#include "create-service/links/link_row.hpp"
#include "create-service/postgres/sql_builder.hpp"

namespace edgelink {
namespace {

constexpr std::size_t kExportPageRows = 4000;

Row last_of(const Result& rows) {
  return rows[rows.size() - 1];
}

// Each is a statement of its own: one long snapshot would hold up vacuum for as long as a slow
// reader liked. Links are never deleted and keys never change, so none is missed.
Result links_after(Database& database, const ExportFilter& filter, std::optional<Row> after,
                   std::string_view columns, std::size_t offset, std::size_t limit) {
  const std::vector<const char*> order = filter.owner ? std::vector{"created_at", "code", "domain"}
                                         : filter.domain ? std::vector{"code"}
                                                         : std::vector{"domain", "code"};
  Binder bind;
  std::string conditions = "true";
  if (filter.owner) conditions += " AND owner = " + bind(*filter.owner);
  if (filter.domain) conditions += " AND domain = " + bind(*filter.domain);
  if (after) {
    std::vector<std::string> last(order.size());
    std::ranges::transform(order, last.begin(),
                           [&](const char* name) { return bind(after->text(name)); });
    conditions += fmt::format(" AND ({}) > ({})", fmt::join(order, ", "), fmt::join(last, ", "));
  }
  const std::string sql =
      fmt::format("SELECT {} FROM links WHERE {} ORDER BY {} OFFSET {} LIMIT {}", columns,
                  conditions, fmt::join(order, ", "), offset, limit);
  Connection connection = database.connection();
  connection.set_timeout(std::chrono::minutes(5));
  return connection.batch({steer_planner(Plan::kIndexOrder), {sql, bind.params}})[1];
}

// Each link's total. In key order, a domain's links have their totals in one stretch of an index,
// which is read in half the time of a probe for each. One range for all the page's domains would
// not do: PostgreSQL ends a scan for (domain, code) <= (...) only at the domain's end.
std::vector<ClickCounts> page_totals(Database& database, const Result& page, bool is_in_key_order) {
  std::vector<LinkKey> keys;
  for (const Row row : page) {
    keys.push_back({row.text(0), row.text(1)});
  }
  if (!is_in_key_order) return click_totals(database, keys);
  std::vector<ClickCounts> totals(keys.size());
  for (auto first = keys.begin(), end = first; first != keys.end(); first = end) {
    end = std::ranges::upper_bound(keys, first->domain, {}, &LinkKey::domain);
    const Result stretch = database.connection().batch(
        {steer_planner(Plan::kIndexes),
         {"SELECT code, clicks FROM click_totals WHERE domain = $1 AND code BETWEEN $2 AND $3 "
          "ORDER BY code",
          {first->domain, first->code, end[-1].code}}})[1];
    auto key = first;
    for (const Row row : stretch) {
      const std::string_view code = row.text(0);
      key = std::find_if(key, end - 1, [code](LinkKey each) { return each.code >= code; });
      if (key->code == code) totals[key - keys.begin()].clicks = row.integer(1);
    }
  }
  return totals;
}

struct ExportPage {
  bool is_full() const { return links.size() == kExportPageRows; }

  Result links;
  std::vector<ClickCounts> totals;
  std::string after;  // the joined key of the link that it follows
};

std::string joined_key_in(Row link) {
  return joined({link.text(0), link.text(1)});
}

ExportPage page_after(Database& database, const ExportFilter& filter, std::optional<Row> after) {
  const Result links = links_after(database, filter, after, kLinkColumns, 0, kExportPageRows);
  return {links, page_totals(database, links, !filter.owner), after ? joined_key_in(*after) : ""};
}

// The page that comes `skipped` pages after `links`, if there is one. Skipping reads only an index.
std::optional<ExportPage> page_ahead(Database& database, const ExportFilter& filter,
                                     const Result& links, std::size_t skipped) {
  if (skipped == 0) return page_after(database, filter, last_of(links));
  const Result start = links_after(database, filter, last_of(links),
                                   filter.owner ? "domain, code, created_at" : "domain, code",
                                   skipped * kExportPageRows - 1, 1);
  if (start.empty()) return std::nullopt;
  return page_after(database, filter, start[0]);
}

}  // namespace

// PostgreSQL takes longer to read a page than we take to write it, so it reads two at once.
void read_export_pages(
    Database& database, const ExportFilter& filter,
    const std::function<void(const Result&, const std::vector<ClickCounts>&)>& take) {
  ExportPage page = page_after(database, filter, std::nullopt);
  const auto read_ahead = [&](std::size_t skipped) {
    return std::async(std::launch::async, page_ahead, std::ref(database), std::cref(filter),
                      page.links, skipped);
  };
  for (std::future<std::optional<ExportPage>> next; page.is_full();) {
    if (!next.valid()) next = read_ahead(0);
    auto second = read_ahead(1);
    take(page.links, page.totals);
    const std::optional<ExportPage> ahead = std::exchange(next, std::move(second)).get();
    // A write since the skip may have moved the boundary between the two pages.
    const Row last = last_of(page.links);
    page =
        ahead && ahead->after == joined_key_in(last) ? *ahead : page_after(database, filter, last);
  }
  take(page.links, page.totals);
}

}  // namespace edgelink
