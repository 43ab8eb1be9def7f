#include "create-service/clicks/click_totals.hpp"

#include <fmt/format.h>

namespace edgelink {
namespace {

// `imported` and `from_cdn` are the new row's values of those columns, in SQL.
void upsert_totals(Connection& connection, const std::vector<LinkTotal>& links,
                   std::string_view imported, std::string_view from_cdn, std::string_view update) {
  if (links.empty()) return;
  connection.query(fmt::format(R"(
      INSERT INTO click_totals AS total (domain, code, owner, clicks, bots, imported, cdn_clicks)
      SELECT *, {}, {} FROM (
          SELECT unnest($1::text[]) COLLATE "C" AS domain, unnest($2::text[]) COLLATE "C" AS code,
                 unnest($3::text[]), unnest($4::bigint[]) AS clicks, unnest($5::bigint[])) AS new
      ORDER BY domain, code ON CONFLICT (domain, code) DO UPDATE SET {})",
                               imported, from_cdn, update),
                   {array_of(links, &LinkTotal::domain), array_of(links, &LinkTotal::code),
                    array_of(links, &LinkTotal::owner), array_of(links, &LinkTotal::clicks),
                    array_of(links, &LinkTotal::bots)});
}

}  // namespace

std::vector<ClickCounts> click_totals(Database& database, const std::vector<LinkKey>& keys) {
  std::vector<ClickCounts> totals(keys.size());
  if (keys.empty()) return totals;
  for (const Row row : database.query(
           "SELECT place - 1, clicks, bots FROM unnest($1::text[], $2::text[]) WITH ORDINALITY "
           "AS wanted (domain, code, place) JOIN click_totals USING (domain, code)",
           {array_of(keys, &LinkKey::domain), array_of(keys, &LinkKey::code)})) {
    totals.at(static_cast<std::size_t>(row.integer(0))) = {row.integer(1), row.integer(2)};
  }
  return totals;
}

// The owner is left alone, since a handover may have changed it after the caller read the link.
void add_to_totals(Connection& connection, const std::vector<LinkTotal>& added, bool from_cdn_log) {
  upsert_totals(connection, added, "0", from_cdn_log ? "clicks" : "0",
                "clicks = total.clicks + excluded.clicks, bots = total.bots + excluded.bots, "
                "cdn_clicks = total.cdn_clicks + excluded.cdn_clicks");
}

void raise_imported_clicks(Connection& connection, const std::vector<LinkTotal>& links) {
  upsert_totals(connection, links, "clicks", "0",
                "clicks = total.clicks + excluded.imported - total.imported, "
                "imported = excluded.imported WHERE excluded.imported > total.imported");
}

// A link without a total gets one, or a first click that has read the former owner could make it.
void set_owners_of_totals(Connection& connection, const std::vector<LinkTotal>& links) {
  upsert_totals(connection, links, "0", "0", "owner = excluded.owner");
}

}  // namespace edgelink
