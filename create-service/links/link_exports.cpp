#include "create-service/links/link_exports.hpp"

#include <fmt/core.h>

#include <chrono>

namespace edgelink {
namespace {

constexpr const char* kExportPage = R"(
SELECT {}, domain IN (SELECT key FROM domains WHERE ignore_case) AS ignores_case,
       (SELECT clicks FROM click_totals AS total
        WHERE total.domain = links.domain AND total.code = links.code)
FROM links WHERE {} ORDER BY {} LIMIT {})";

}  // namespace

// Pages follow an index, each in its own statement: one long snapshot would hold up vacuum for as
// long as a slow reader liked. Links are never deleted and keys never change, so none is missed.
std::vector<ExportedLink> export_page(Database& database, const ExportFilter& filter,
                                      const Link* after) {
  Params params;
  const auto bound = [&](const Param& value) {
    params.push_back(value);
    return "$" + std::to_string(params.size());
  };
  const char* order = filter.owner    ? "created_at, code, domain"
                      : filter.domain ? "code"
                                      : "domain, code";
  std::string conditions = "true";
  if (filter.owner) conditions += " AND owner = " + bound(*filter.owner);
  if (filter.domain) conditions += " AND domain = " + bound(*filter.domain);
  if (after != nullptr) {
    std::string last = bound(after->code);
    if (filter.owner) {
      last = bound(after->created_at) + ", " + last;
      last += ", " + bound(after->domain);
    } else if (!filter.domain) {
      last = bound(after->domain) + ", " + last;
    }
    conditions += fmt::format(" AND ({}) > ({})", order, last);
  }
  Connection connection = database.connection();
  connection.set_timeout(std::chrono::minutes(5));
  std::vector<ExportedLink> page;
  for (const Row row : connection.query(
           fmt::format(kExportPage, kLinkColumns, conditions, order, kExportPageRows), params)) {
    page.push_back({link_from_row(row), row.optional_integer("clicks").value_or(0),
                    row.boolean("ignores_case")});
  }
  return page;
}

}  // namespace edgelink
