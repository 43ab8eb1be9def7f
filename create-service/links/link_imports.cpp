#include "create-service/links/link_imports.hpp"

#include <fmt/core.h>

#include <chrono>

#include "common/imported_codes.hpp"
#include "create-service/links/log/change_log.hpp"
#include "create-service/links/log/link_outbox.hpp"
#include "create-service/postgres/pipelined_transaction.hpp"
#include "create-service/postgres/schema.hpp"

namespace edgelink {
namespace {

constexpr Duration kImportTimeout = std::chrono::minutes(5);

// The statistics of a fast-growing table could talk the planner out of one index probe for each
// key.
constexpr const char* kProbeIndexes = R"(
SELECT set_config('enable_hashjoin', 'off', true), set_config('enable_mergejoin', 'off', true),
       set_config('enable_seqscan', 'off', true), set_config('jit', 'off', true))";

constexpr const char* kFindImported = R"(
SELECT {}, imported, place, clicks, imported_clicks,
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
FROM links JOIN unnest($1::text[], $2::text[]) WITH ORDINALITY AS wanted (its_domain, its_code, place)
  ON domain = its_domain AND code = its_code
LEFT JOIN (SELECT domain, code, clicks, imported AS imported_clicks FROM click_totals) AS total
USING (domain, code))";

constexpr const char* kFindInDryRun = R"(
SELECT {}, imported, place
FROM dry_run_links JOIN unnest($1::text[], $2::text[]) WITH ORDINALITY
  AS wanted (its_domain, its_code, place) ON domain = its_domain AND code = its_code)";

// In key order, as the aggregator locks these rows.
constexpr const char* kRaiseImportedClicks = R"(
INSERT INTO click_totals AS total (domain, code, owner, clicks, imported)
SELECT domain, code, owner, count, count
FROM unnest($1::text[], $2::text[], $3::text[], $4::bigint[]) AS raised (domain, code, owner, count)
ORDER BY domain COLLATE "C", code COLLATE "C"
ON CONFLICT (domain, code) DO UPDATE
SET clicks = total.clicks + excluded.imported - total.imported, imported = excluded.imported
WHERE excluded.imported > total.imported)";

// The values of kLinkColumns, and of `imported`.
void append_link_row(std::string& rows, const LinkImport& imported) {
  const Link& link = imported.link;
  const Param null = std::nullopt;
  append_copy_row(rows, {link.domain,
                         link.code,
                         link.url.empty() ? null : Param(link.url),
                         link.owner,
                         link.created_at,
                         link.expires_at,
                         link.disabled_at,
                         link.disabled_by,
                         link.disabled_reason,
                         link.status,
                         link.cdn_ttl,
                         link.forward_query,
                         link.title,
                         link.tags.empty() ? null : Param(link.tags),
                         link.starts_at,
                         rules_column(link.rules),
                         link.replace_query,
                         link.key_id,
                         link.revision,
                         link.edited_at,
                         link.erased_at,
                         link.deleted_at,
                         link.expired_url,
                         link.forward_path,
                         !imported.from_own_export});
}

// Lists the codes, for the edges' filters. Links of one domain share changes if they are adjacent.
void commit_and_log_import(PipelinedTransaction& transaction,
                           const std::vector<const LinkImport*>& links) {
  struct CodeList {
    std::string_view domain;
    std::string codes;
  };
  std::vector<CodeList> lists;
  for (const LinkImport* each : links) {
    const Link& link = each->link;
    if (lists.empty() || lists.back().domain != link.domain ||
        lists.back().codes.size() + link.code.size() >= kMaxCodeListBytes) {
      lists.push_back({link.domain});
    }
    lists.back().codes.append(link.code).push_back(kCodeSeparator);
  }
  std::vector<Change> changes;
  changes.reserve(lists.size());
  for (const CodeList& list : lists) {
    changes.push_back({ChangeKind::kImport, {list.domain, list.codes}});
  }
  commit_and_log(transaction, changes, kImportTimeout);
}

}  // namespace

LinkImports::LinkImports(Database& database, bool dry_run) : database_(database) {
  Connection connection = connect();
  require_current_schema(connection);
  if (!dry_run) return;
  dry_run_.emplace(dry_connection_.emplace(std::move(connection)));
  dry_connection_->run_script(
      "CREATE TEMPORARY TABLE dry_run_links "
      "(LIKE links INCLUDING DEFAULTS, PRIMARY KEY (domain, code))");
}

Connection LinkImports::connect() {
  Connection connection = database_.connection();
  connection.set_timeout(kImportTimeout);
  return connection;
}

std::vector<std::optional<ExistingLink>> LinkImports::find(const std::vector<LinkKey>& keys) {
  const Param domains = array_of(keys, &LinkKey::domain);
  const Param codes = array_of(keys, &LinkKey::code);
  const std::vector<Statement> find{
      {kProbeIndexes}, {fmt::format(kFindImported, kLinkColumns), {domains, codes, kUpdateActor}}};
  std::vector<std::optional<ExistingLink>> found(keys.size());
  const auto add = [&](const Row& row) -> ExistingLink& {
    return found.at(static_cast<std::size_t>(row.integer("place")) - 1)
        .emplace(ExistingLink{.link = link_from_row(row), .imported = row.boolean("imported")});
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

void LinkImports::insert(const std::vector<const LinkImport*>& links) {
  if (links.empty()) return;
  std::string rows;
  std::string totals;
  for (const LinkImport* each : links) {
    append_link_row(rows, *each);
    if (each->clicks == 0) continue;
    const Link& link = each->link;
    append_copy_row(totals, {link.domain, link.code, link.owner, each->clicks, each->clicks});
  }
  if (dry_connection_) {
    dry_connection_->copy_in(
        fmt::format("COPY dry_run_links ({}, imported) FROM STDIN", kLinkColumns), rows);
    return;
  }
  Connection connection = connect();
  PipelinedTransaction transaction(connection, kImportTimeout);
  transaction.run({});
  connection.copy_in(fmt::format("COPY links ({}, imported) FROM STDIN", kLinkColumns), rows);
  if (!totals.empty()) {
    connection.copy_in("COPY click_totals (domain, code, owner, clicks, imported) FROM STDIN",
                       totals);
  }
  commit_and_log_import(transaction, links);
}

void LinkImports::raise_imported_clicks(const std::vector<LinkImport>& links) {
  if (links.empty() || dry_run_) return;
  connect().query(kRaiseImportedClicks,
                  {array_of(links, [](const LinkImport& each) { return each.link.domain; }),
                   array_of(links, [](const LinkImport& each) { return each.link.code; }),
                   array_of(links, [](const LinkImport& each) { return each.link.owner; }),
                   array_of(links, &LinkImport::clicks)});
}

}  // namespace edgelink
