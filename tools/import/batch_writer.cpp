#include "tools/import/batch_writer.hpp"

#include <fmt/core.h>
#include <fmt/format.h>

#include <algorithm>
#include <tuple>
#include <utility>

#include "create-service/base/files/cells.hpp"
#include "create-service/store/change_log.hpp"
#include "create-service/store/schema.hpp"

namespace edgelink {
namespace {

constexpr int kMaxWriteAttempts = 20;
constexpr Duration kImportPatience = std::chrono::minutes(5);

// Counts a link whose key is taken: as unchanged if `existing` leads to the same place.
void settle(ImportedLink& imported, const Link& existing, std::string_view where, Batch& batch,
            ImportCounts& counts) {
  const Link& link = imported.link;
  const Time now = current_time();
  const bool cleaned = link.url.empty() || existing.url.empty();
  const char* conflict = nullptr;
  if (cleaned ? link.expires_at != existing.expires_at : link.url != existing.url) {
    conflict = "with another target";
  } else if (link.state(now) != LinkState::kActive && existing.state(now) == LinkState::kActive) {
    conflict = "and is live, though this row is not";
  }
  if (conflict != nullptr) {
    batch.rejects.push_back({imported.line,
                             fmt::format("code {} {} {}", quoted_cell(link.code), where, conflict),
                             std::move(imported.row_text)});
    return;
  }
  ++counts.unchanged;
  if (std::tie(link.owner, link.expires_at, link.title, link.tags) !=
      std::tie(existing.owner, existing.expires_at, existing.title, existing.tags)) {
    ++counts.differing;
  }
}

// Key order keeps index writes close together, and two imports from deadlocking.
void sort_by_key(std::vector<ImportedLink>& links) {
  std::sort(links.begin(), links.end(), [](const ImportedLink& a, const ImportedLink& b) {
    return std::tie(a.link.domain, a.link.code, a.line) <
           std::tie(b.link.domain, b.link.code, b.line);
  });
}

bool has_repeats(const std::vector<ImportedLink>& sorted) {
  return std::adjacent_find(sorted.begin(), sorted.end(), [](const auto& a, const auto& b) {
           return a.link.key() == b.link.key();
         }) != sorted.end();
}

// Of rows with the same key, the file's first wins.
void drop_repeats(Batch& batch, ImportCounts& counts) {
  std::vector<ImportedLink> firsts;
  firsts.reserve(batch.links.size());
  for (ImportedLink& imported : batch.links) {
    if (firsts.empty() || firsts.back().link.key() != imported.link.key()) {
      firsts.push_back(std::move(imported));
    } else {
      settle(imported, firsts.back().link, fmt::format("is also on line {}", firsts.back().line),
             batch, counts);
    }
  }
  batch.links = std::move(firsts);
}

std::string link_rows(const Batch& batch) {
  std::string rows;
  for (const ImportedLink& imported : batch.links) {
    const Link& link = imported.link;
    append_copy_row(rows, {link.domain,
                           link.code,
                           link.url.empty() ? Param(std::nullopt) : Param(link.url),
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
                           link.tags.empty() ? Param(std::nullopt) : Param(link.tags),
                           link.starts_at,
                           rules_column(link.rules),
                           link.replace_query,
                           link.key_id,
                           link.revision,
                           link.edited_at,
                           link.erased_at,
                           link.deleted_at});
  }
  return rows;
}

std::string click_rows(const Batch& batch) {
  std::string rows;
  for (const ImportedLink& imported : batch.links) {
    if (imported.clicks == 0) continue;
    const Link& link = imported.link;
    append_copy_row(rows, {link.domain, link.code, link.owner, imported.clicks, imported.clicks});
  }
  return rows;
}

}  // namespace

BatchWriter::BatchWriter(Database& database, bool dry_run) : connection_(database.connection()) {
  require_current_schema(connection_);
  connection_.set_timeout(kImportPatience);
  if (!dry_run) return;
  dry_run_.emplace(connection_);
  connection_.run_script(
      "CREATE TEMPORARY TABLE dry_run_links (LIKE links INCLUDING DEFAULTS, "
      "PRIMARY KEY (domain, code))");
}

// COPY is fastest with no look beforehand, so a batch looks only after a conflict: its own, or the
// previous batch's, as in a rerun.
void BatchWriter::write(Batch& batch, ImportCounts& counts) {
  sort_by_key(batch.links);
  const std::size_t offered = batch.links.size();
  bool look_first = expect_existing_ || dry_run_ || has_repeats(batch.links);
  for (int attempt = 1;; ++attempt) {
    if (look_first) drop_taken(batch, counts);
    expect_existing_ = batch.links.size() < offered;
    try {
      insert(batch);
      break;
    } catch (const SqlError& error) {
      const bool can_retry = (error.is_unique_violation() || error.is_conflict()) && !dry_run_;
      if (!can_retry || attempt == kMaxWriteAttempts) throw;
      look_first = true;
    }
  }
  const Time now = current_time();
  counts.imported += batch.links.size();
  for (const ImportedLink& imported : batch.links) {
    if (imported.link.state(now) != LinkState::kActive) ++counts.not_live;
  }
}

void BatchWriter::drop_taken(Batch& batch, ImportCounts& counts) {
  std::vector<std::string_view> domains;
  std::vector<std::string_view> codes;
  for (const ImportedLink& imported : batch.links) {
    domains.emplace_back(imported.link.domain);
    codes.emplace_back(imported.link.code);
  }
  // LIMIT makes each key one index probe, whatever the statistics of a fast-growing table say.
  const Result found = connection_.query(
      fmt::format("SELECT link.*, place FROM unnest($1::text[], $2::text[]) WITH ORDINALITY "
                  "AS wanted (its_domain, its_code, place), LATERAL (SELECT {} FROM {} "
                  "WHERE domain = its_domain AND code = its_code LIMIT 1) AS link",
                  kLinkColumns,
                  dry_run_ ? "(TABLE links UNION ALL TABLE dry_run_links) AS links" : "links"),
      {domains, codes});
  for (const Row row : found) {
    ImportedLink& imported = batch.links.at(static_cast<std::size_t>(row.integer("place")) - 1);
    settle(imported, link_from_row(row), "already exists", batch, counts);
    imported.link.code.clear();
  }
  std::erase_if(batch.links, [](const ImportedLink& each) { return each.link.code.empty(); });
  drop_repeats(batch, counts);
}

void BatchWriter::insert(const Batch& batch) {
  if (batch.links.empty()) return;
  const std::string copy =
      fmt::format("COPY {} ({}) FROM STDIN", dry_run_ ? "dry_run_links" : "links", kLinkColumns);
  if (dry_run_) {
    connection_.copy_in(copy, link_rows(batch));
    return;
  }
  Transaction transaction(connection_);
  connection_.copy_in(copy, link_rows(batch));
  if (const std::string totals = click_rows(batch); !totals.empty()) {
    connection_.copy_in("COPY click_totals (domain, code, owner, clicks, imported) FROM STDIN",
                        totals);
  }
  const Statement log = log_changes({{ChangeKind::kImport}});
  connection_.query(log.sql, log.params);
  transaction.commit();
}

}  // namespace edgelink
