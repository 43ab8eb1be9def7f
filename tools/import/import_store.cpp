#include "tools/import/import_store.hpp"

#include <fmt/core.h>

#include "create-service/links/log/change_log.hpp"
#include "create-service/postgres/schema.hpp"
#include "create-service/postgres/sql_builder.hpp"

namespace edgelink {
namespace {

constexpr const char* kFindImported = R"(
SELECT {}, imported, clicks, imported_clicks,
       ARRAY(
           SELECT field FROM link_history AS item, jsonb_object_keys(
               CASE WHEN event IS NULL AND action = 'restore' THEN '{{"restore": 1}}' ELSE changes END
           ) AS field
           WHERE item.domain = links.domain AND item.code = links.code AND actor <> $3
       ) AS changed_here,
       (ARRAY(
           SELECT changes #>> '{{owner,old}}' FROM link_history AS item
           WHERE item.domain = links.domain AND item.code = links.code AND changes ? 'owner' ORDER BY id
       ))[1] AS first_owner,
       edited_at IS NOT NULL AND cardinality(ARRAY(
           SELECT id FROM link_history AS item
           WHERE item.domain = links.domain AND item.code = links.code AND event = 'edit'
       )) = 0 AS history_is_missing
FROM links JOIN unnest($1::text[], $2::text[]) AS wanted (its_domain, its_code)
  ON domain = its_domain AND code = its_code
LEFT JOIN (SELECT domain, code, clicks, imported AS imported_clicks FROM click_totals) AS total
USING (domain, code))";

constexpr const char* kFindInDryRun = R"(
SELECT {}, imported
FROM dry_run_links JOIN unnest($1::text[], $2::text[]) AS wanted (its_domain, its_code)
  ON domain = its_domain AND code = its_code)";

}  // namespace

ImportStore::ImportStore(Database& database, bool dry_run) : database_(database) {
  Connection connection = connect();
  require_current_schema(connection);
  if (!dry_run) return;
  dry_run_.emplace(dry_connection_.emplace(std::move(connection)));
  dry_connection_->run_script(
      "CREATE TEMPORARY TABLE dry_run_links "
      "(LIKE links INCLUDING DEFAULTS, PRIMARY KEY (domain, code))");
}

Connection ImportStore::connect() {
  Connection connection = database_.connection();
  connection.set_timeout(kImportTimeout);
  return connection;
}

ExistingLinks ImportStore::find(const std::vector<LinkKey>& keys) {
  if (keys.empty()) return {};
  const Param domains = array_of(keys, &LinkKey::domain);
  const Param codes = array_of(keys, &LinkKey::code);
  const std::vector<Statement> find{
      steer_planner(Plan::kIndexProbes),
      {fmt::format(kFindImported, kLinkColumns), {domains, codes, kUpdateActor}}};
  ExistingLinks found;
  const auto add = [&](const Row& row) -> ExistingLink& {
    return found[joined({row.text("domain"), row.text("code")})] = {
               .link = link_from_row(row), .imported = row.boolean("imported")};
  };
  const Result rows = (dry_connection_ ? dry_connection_->batch(find) : connect().batch(find))[1];
  for (const Row row : rows) {
    ExistingLink& existing = add(row);
    existing.clicks = row.optional_integer("clicks").value_or(0);
    existing.imported_clicks = row.optional_integer("imported_clicks").value_or(0);
    existing.changed_here = row.text_list("changed_here");
    existing.first_owner = row.text("first_owner");
    existing.history_is_missing = row.boolean("history_is_missing");
  }
  if (!dry_connection_) {
    if (!rows.empty()) relay_all_changes(database_);
    return found;
  }
  for (const Row row :
       dry_connection_->query(fmt::format(kFindInDryRun, kLinkColumns), {domains, codes})) {
    add(row);
  }
  return found;
}

void ImportStore::insert(const std::vector<const LinkImport*>& links) {
  if (links.empty()) return;
  if (dry_connection_) return copy_links(*dry_connection_, "dry_run_links", links);
  std::vector<LinkTotal> totals;
  for (const LinkImport* each : links) {
    const Link& link = each->link;
    if (each->clicks > 0) totals.push_back({link.domain, link.code, link.owner, each->clicks});
  }
  Connection connection = connect();
  insert_imported_links(connection, links, [&] {
    if (!totals.empty()) raise_imported_clicks(connection, totals);
  });
}

void ImportStore::raise_clicks(const std::vector<LinkTotal>& totals) {
  if (totals.empty() || dry_run_) return;
  Connection connection = connect();
  raise_imported_clicks(connection, totals);
}

}  // namespace edgelink
