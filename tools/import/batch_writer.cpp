#include <fmt/core.h>

#include <algorithm>
#include <boost/unordered/unordered_flat_set.hpp>
#include <string_view>
#include <tuple>

#include "common/hash.hpp"
#include "create-service/base/files/input_stream.hpp"
#include "create-service/base/problem.hpp"
#include "create-service/links/link_edit.hpp"
#include "create-service/links/links.hpp"
#include "create-service/links/log/change_log.hpp"
#include "tools/import/batch.hpp"
#include "tools/import/formats/columns.hpp"
#include "tools/import/text/cells.hpp"

namespace edgelink {
namespace {

constexpr int kMaxWriteAttempts = 20;

// Counts a row whose key is taken: as unchanged if `existing` leads to the same place. `where`
// continues a sentence about the code.
void count_or_reject(const ImportedLink& imported, const Link& existing, std::string_view where,
                     Batch& batch, ImportCounts& counts) {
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
    batch.reject(
        imported,
        fmt::format("code {} {} {}{}", quoted_cell(imported.printed_code), where, conflict,
                    imported.ignores_case
                        ? ". Its domain ignores case, so codes that differ only in case collide"
                        : ""));
    return;
  }
  ++counts.unchanged;
  const auto details = [](const Link& of) {
    return std::tie(of.owner, of.starts_at, of.expires_at, of.rules, of.expired_url,
                    of.forward_path, of.title, of.tags);
  };
  if (details(link) != details(existing)) ++counts.differing;
}

// " as "promo"", unless the row spells it just so.
std::string other_spelling(const ImportedLink& imported, const std::string& code) {
  return code == imported.printed_code ? "" : " as " + quoted_cell(code);
}

// Key order keeps index writes close together, and two imports from deadlocking.
void sort_by_key(std::vector<ImportedLink>& links) {
  // A link is large, so its address is sorted and it is moved once.
  std::vector<ImportedLink*> order(links.size());
  std::transform(links.begin(), links.end(), order.begin(), [](auto& each) { return &each; });
  std::sort(order.begin(), order.end(), [](const ImportedLink* a, const ImportedLink* b) {
    return std::tie(a->link.domain, a->link.code, a->line) <
           std::tie(b->link.domain, b->link.code, b->line);
  });
  std::vector<ImportedLink> sorted;
  sorted.reserve(links.size());
  for (ImportedLink* each : order) {
    sorted.push_back(std::move(*each));
  }
  links = std::move(sorted);
}

// Of rows with the same key, the file's first wins.
void drop_repeats(Batch& batch, ImportCounts& counts) {
  std::vector<ImportedLink> firsts;
  firsts.reserve(batch.links.size());
  for (ImportedLink& imported : batch.links) {
    if (firsts.empty() || firsts.back().link.key() != imported.link.key()) {
      firsts.push_back(std::move(imported));
      continue;
    }
    ImportedLink& first = firsts.back();
    // As in Netlify's "/docs https://a.example/d" and then "/docs/* https://a.example/d/:splat".
    if (imported.link.url == first.link.url) first.link.forward_path |= imported.link.forward_path;
    count_or_reject(imported, first.link,
                    fmt::format("is also on line {}{}", first.line,
                                other_spelling(imported, first.printed_code)),
                    batch, counts);
  }
  batch.links = std::move(firsts);
}

constexpr const char* kUpdateReason = "It changed at its source.";

bool was_changed_here(const ExistingLink& existing, std::string_view field) {
  return std::ranges::find(existing.changed_here, field) != existing.changed_here.end();
}

// Two systems may have the same code, and the second must not take over the first's link. A
// creation date never changes, so it is the best sign that a link is the row's. It also works for
// links that are not marked as imported, such as those from our own export.
bool came_from_import(const ImportedLink& imported, const ExistingLink& existing) {
  const Link& link = imported.link;
  const bool other_owner = !link.owner.empty() && link.owner != existing.link.owner &&
                           link.owner != existing.first_owner;
  if (other_owner) return false;
  return imported.stated.has(Field::kCreatedAt) ? link.created_at == existing.link.created_at
                                                : existing.imported;
}

// Makes links that were imported earlier catch up with their rows. What was done here wins.
class LinkUpdater {
 public:
  LinkUpdater(ImportStore& store, const Links& links, const LinkPolicy& policy, bool dry_run)
      : store_(store), links_(links), policy_(policy), dry_run_(dry_run) {}

  // False, with nothing done, if the link is not the row's: it was made here, or an earlier row of
  // this run had its key.
  bool update(const ImportedLink& imported, const ExistingLink& existing, Batch& batch,
              ImportCounts& counts) {
    if (!claim(imported.link.key())) return false;
    if (!came_from_import(imported, existing)) {
      if (imported.link.url == existing.link.url) raise_clicks(imported, existing, counts);
      return false;
    }
    if (imported.may_be_cut && imported.link.url != existing.link.url) {
      batch.reject(imported,
                   "the file ends in this link's new target, so it may have been cut short. If "
                   "the row is whole, end it with a line break");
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

  // Raises the click totals of the links that update() has been given since the last call, which
  // must still exist.
  void write_clicks() { store_.raise_clicks(std::exchange(raised_, {})); }

  // Notes that a row of this run has the key. False if an earlier one had it.
  bool claim(LinkKey key) {
    return claimed_.insert(hash_bytes(key.code, hash_bytes(key.domain, 0))).second;
  }

 private:
  // This and disable() say whether the link changes, and add to `kept` what they leave as it is.
  bool edit(const ImportedLink& imported, const ExistingLink& existing, std::string& kept) const {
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
      links_.edit(existing.link, edit, operator_caller(std::string(kUpdateActor)), kUpdateReason);
    return changes;
  }

  bool disable(const ExistingLink& existing, std::string& kept) const {
    if (was_changed_here(existing, "restore")) {
      kept = "restored state";
      return false;
    }
    if (!dry_run_)
      links_.disable({existing.link.key()}, {std::string(kUpdateActor), kUpdateReason});
    return true;
  }

  void raise_clicks(const ImportedLink& imported, const ExistingLink& existing,
                    ImportCounts& counts) {
    // Our own export may be of this very database, and then its totals include what was counted
    // here.
    const std::int64_t more =
        imported.clicks - (imported.from_own_export ? existing.clicks : existing.imported_clicks);
    if (more <= 0) return;
    counts.clicks_added += static_cast<std::uint64_t>(more);
    const Link& link = existing.link;
    raised_.push_back({link.domain, link.code, link.owner, existing.imported_clicks + more});
  }

  ImportStore& store_;
  const Links& links_;
  const LinkPolicy& policy_;
  bool dry_run_;
  boost::unordered_flat_set<std::uint64_t> claimed_;  // hashes of keys
  std::vector<LinkTotal> raised_;
};

class BatchWriter final : public BatchSink {
 public:
  BatchWriter(ImportStore& store, const Links& links, const LinkPolicy& policy,
              WriteChoices choices)
      : store_(store), dry_run_(choices.dry_run) {
    if (choices.update) updater_.emplace(store, links, policy, dry_run_);
  }

  // A create may take one of the codes between the look and the write, and the batch then looks
  // again.
  void take(Batch& batch, ImportCounts& counts) override {
    sort_by_key(batch.links);
    for (int attempt = 1;; ++attempt) {
      drop_existing(batch, counts);
      std::vector<const LinkImport*> links(batch.links.size());
      std::transform(batch.links.begin(), batch.links.end(), links.begin(),
                     [](const ImportedLink& each) { return &each; });
      try {
        store_.insert(links);
        break;
      } catch (const SqlError& error) {
        if (error.state == kDomainChanged) {
          throw InputError(fmt::format("a domain has changed during the import. {}", error.what()));
        }
        const bool can_retry = (error.is_unique_violation() || error.is_conflict()) && !dry_run_;
        if (!can_retry || attempt == kMaxWriteAttempts) throw;
      } catch (const Unavailable&) {
        // The server ends the session of an import that stays suspended, to free the batch's codes.
        if (dry_run_ || attempt > 2) throw;
      }
    }
    const Time now = current_time();
    counts.imported += batch.links.size();
    for (const ImportedLink& imported : batch.links) {
      if (is_gone(imported.link, now)) ++counts.not_live;
      if (updater_) updater_->claim(imported.link.key());
    }
  }

 private:
  void drop_existing(Batch& batch, ImportCounts& counts) {
    std::vector<LinkKey> keys;
    keys.reserve(batch.links.size());
    for (const ImportedLink& imported : batch.links) {
      keys.push_back(imported.link.key());
    }
    const std::vector<std::optional<ExistingLink>> found = store_.find(keys);
    std::vector<ImportedLink> missing;
    for (std::size_t i = 0; i < found.size(); ++i) {
      ImportedLink& imported = batch.links[i];
      const std::optional<ExistingLink>& stored = found[i];
      if (!stored) {
        missing.push_back(std::move(imported));
      } else if (!updater_ || !updater_->update(imported, *stored, batch, counts)) {
        const bool was_made_again = updater_ && stored->imported &&
                                    imported.stated.has(Field::kCreatedAt) &&
                                    imported.link.created_at != stored->link.created_at;
        count_or_reject(
            imported, stored->link,
            "already exists" + other_spelling(imported, stored->link.code) +
                (was_made_again
                     ? " from another date (to update it, pass --ignore-column for the date)"
                     : ""),
            batch, counts);
      }
    }
    if (updater_) updater_->write_clicks();
    batch.links = std::move(missing);
    drop_repeats(batch, counts);
  }

  ImportStore& store_;
  bool dry_run_;
  std::optional<LinkUpdater> updater_;
};

}  // namespace

std::unique_ptr<BatchSink> batch_writer(ImportStore& store, const Links& links,
                                        const LinkPolicy& policy, WriteChoices choices) {
  return std::make_unique<BatchWriter>(store, links, policy, choices);
}

}  // namespace edgelink
