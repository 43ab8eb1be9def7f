#include "tools/import/link_updater.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <string_view>

#include "common/hash.hpp"
#include "common/text.hpp"
#include "create-service/links/link_edit.hpp"
#include "tools/import/formats/columns.hpp"
#include "tools/import/text/cells.hpp"

namespace edgelink {
namespace {

Attribution by_the_import() {
  return {std::string(kUpdateActor), "It changed at its source."};
}

bool was_changed_here(const ExistingLink& existing, std::string_view field) {
  return std::ranges::find(existing.changed_here, field) != existing.changed_here.end();
}

// Two systems may have the same code, and the second must not take over the first's link. A link's
// creation date never changes, so it tells best. It also finds links that are not marked as
// imported, such as those from our own export.
bool came_from_import(const ImportedLink& imported, const ExistingLink& existing) {
  const Link& link = imported.link;
  const bool other_owner = !link.owner.empty() && link.owner != existing.link.owner &&
                           link.owner != existing.first_owner;
  if (other_owner) return false;
  return imported.stated.has(Field::kCreatedAt) ? link.created_at == existing.link.created_at
                                                : existing.imported;
}

}  // namespace

bool LinkUpdater::claim(LinkKey key) {
  return claimed_.insert(hash_bytes(key.code, hash_bytes(key.domain, 0))).second;
}

bool LinkUpdater::update(const ImportedLink& imported, const ExistingLink& existing, Batch& batch,
                         ImportCounts& counts) {
  if (!claim(imported.link.key())) return false;
  if (!came_from_import(imported, existing)) {
    if (imported.link.url == existing.link.url) raise_clicks(imported, existing, counts);
    return false;
  }
  const std::string_view url = imported.link.url;
  if (imported.may_be_cut && url != existing.link.url &&
      existing.link.url.starts_with(trimmed(url, "/"))) {
    batch.reject(imported,
                 "the file ends in the beginning of this link's target, so it may have been "
                 "cut short. If the row is whole, end it with a line break");
    return true;
  }
  raise_clicks(imported, existing, counts);
  std::string kept;
  try {
    bool changed = false;
    if (existing.link.disabled_at) {
      if (!imported.link.disabled_at) kept = "disabled state";
    } else {
      changed =
          imported.link.disabled_at ? disable(existing, kept) : edit(imported, existing, kept);
    }
    ++(changed ? counts.updated : counts.unchanged);
  } catch (const Problem& problem) {
    batch.reject(imported, fmt::format("code {} cannot be updated: {}",
                                       quoted_cell(imported.printed_code), problem.what()));
  }
  if (!kept.empty()) {
    ++counts.kept;
    batch.kept.push_back(
        fmt::format("line {}: code {} differs from its row, and keeps its {} from here",
                    imported.line, quoted_cell(imported.printed_code), kept));
  }
  return true;
}

bool LinkUpdater::edit(const ImportedLink& imported, const ExistingLink& existing,
                       std::string& kept) const {
  LinkEdit edit{.if_revision = std::vector{existing.link.revision}, .is_import = true};
  bool changes = false;
  const auto compare = [&](Field field, auto member, auto& new_value) {
    if (!imported.stated.has(field) || imported.link.*member == existing.link.*member) return;
    if (existing.history_is_missing || was_changed_here(existing, field_name(field))) {
      kept.append(kept.empty() ? "" : ", ").append(field_name(field));
    } else {
      new_value.emplace(imported.link.*member);
      changes = true;
    }
  };
  // Cleanup drops an expired link's targets, here or at the source, and that is no difference.
  const bool cleaned = imported.link.url.empty() ||
                       (existing.link.url.empty() && is_gone(imported.link, current_time()));
  if (cleaned && existing.link.url.empty()) return false;
  if (!cleaned) compare(Field::kUrl, &Link::url, edit.url);
  if (!cleaned) compare(Field::kRules, &Link::rules, edit.rules);
  compare(Field::kStartsAt, &Link::starts_at, edit.starts_at);
  compare(Field::kExpiresAt, &Link::expires_at, edit.expires_at);
  compare(Field::kStatus, &Link::status, edit.status);
  compare(Field::kCdnTtl, &Link::cdn_ttl, edit.cdn_ttl);
  compare(Field::kForwardQuery, &Link::forward_query, edit.forward_query);
  compare(Field::kQueryMerge, &Link::replace_query, edit.replace_query);
  compare(Field::kExpiredUrl, &Link::expired_url, edit.expired_url);
  compare(Field::kForwardPath, &Link::forward_path, edit.forward_path);
  compare(Field::kTitle, &Link::title, edit.title);
  compare(Field::kTags, &Link::tags, edit.tags);
  if (changes && dry_run_) apply_edit(existing.link, edit, operator_caller(), policy_);
  if (changes && !dry_run_)
    links_.edit(existing.link, edit, operator_caller(by_the_import().actor),
                by_the_import().reason);
  return changes;
}

bool LinkUpdater::disable(const ExistingLink& existing, std::string& kept) const {
  if (was_changed_here(existing, "restore")) {
    kept = "restored state";
    return false;
  }
  if (!dry_run_) links_.disable({existing.link.key()}, by_the_import());
  return true;
}

void LinkUpdater::raise_clicks(const ImportedLink& imported, const ExistingLink& existing,
                               ImportCounts& counts) {
  // Our own export may be of this very database, and then its totals include what was counted here.
  const std::int64_t more =
      imported.clicks - (imported.from_own_export ? existing.clicks : existing.imported_clicks);
  if (more <= 0) return;
  counts.clicks_added += static_cast<std::uint64_t>(more);
  raised_.push_back({existing.link, existing.imported_clicks + more});
}

void LinkUpdater::write_clicks() {
  store_.raise_clicks(raised_);
  raised_.clear();
}

}  // namespace edgelink
