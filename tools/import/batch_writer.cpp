#include <fmt/format.h>

#include <algorithm>
#include <tuple>

#include "common/hash.hpp"
#include "create-service/links/link_fields.hpp"
#include "create-service/links/log/change_log.hpp"
#include "tools/import/import_run.hpp"

namespace edgelink {
namespace {

constexpr int kMaxWriteAttempts = 20;
constexpr const char* kUpdateReason = "It changed at its source.";

// " as "promo"", unless the row spells it just so.
std::string other_spelling(const ImportedLink& imported, const std::string& code) {
  return code == imported.printed_code ? "" : " as " + quoted_cell(code);
}

bool was_changed_here(const ExistingLink& existing, std::string_view field) {
  return std::ranges::count(existing.changed_here, field) > 0;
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

struct BatchWriter {
  ImportRun& run;
  Batch& batch;
  std::vector<LinkTotal> raised;

  // Notes that a row of this run has the key. False if an earlier one had it.
  bool note_key(LinkKey key) const {
    return run.seen_keys.insert(hash_bytes(key.code, hash_bytes(key.domain, 0))).second;
  }

  // Counts a row whose key is taken: as unchanged if `existing` leads to the same place. `where`
  // continues a sentence about the code.
  void count_or_reject(const ImportedLink& imported, const Link& existing,
                       std::string_view where) const {
    const Link& link = imported.link;
    const Time now = current_time();
    const bool cleaned = link.url.empty() || existing.url.empty();
    const bool other_target =
        cleaned ? link.expires_at != existing.expires_at : link.url != existing.url;
    if (other_target ||
        (link.state(now) != LinkState::kActive && existing.state(now) == LinkState::kActive)) {
      return batch.reject(
          imported,
          fmt::format("code {} {} {}{}", quoted_cell(imported.printed_code), where,
                      other_target ? "with another target" : "and is live, though this row is not",
                      run.domains.ignores_case(link.domain)
                          ? ". Its domain ignores case, so codes that differ only in case collide"
                          : ""));
    }
    ++run.counts.unchanged;
    const auto details = [](const Link& of) {
      return std::tie(of.owner, of.starts_at, of.expires_at, of.rules, of.expired_url,
                      of.forward_path, of.title, of.tags);
    };
    if (details(link) != details(existing)) ++run.counts.differing;
  }

  void raise_clicks(const ImportedLink& imported, const ExistingLink& existing) {
    // Our own export may be of this very database, and then its totals include what was counted
    // here.
    const std::int64_t more =
        imported.clicks - (imported.from_own_export ? existing.clicks : existing.imported_clicks);
    if (more <= 0) return;
    run.counts.clicks_added += static_cast<std::uint64_t>(more);
    const Link& link = existing.link;
    raised.push_back({link.domain, link.code, link.owner, existing.imported_clicks + more});
  }

  // Makes a link catch up with its row, and says whether it changes. What was done here wins, and
  // is named in `kept`.
  bool catch_up(const ImportedLink& imported, const ExistingLink& existing,
                std::vector<std::string_view>& kept) const {
    if (existing.link.disabled_at) {
      if (!imported.link.disabled_at) kept.emplace_back("disabled state");
      return false;
    }
    if (!imported.link.disabled_at) return edit(imported, existing, kept);
    if (was_changed_here(existing, "restore")) {
      kept.emplace_back("restored state");
      return false;
    }
    if (!run.choices.dry_run) {
      run.links.disable({existing.link.key()}, {std::string(kUpdateActor), kUpdateReason});
    }
    return true;
  }

  bool edit(const ImportedLink& imported, const ExistingLink& existing,
            std::vector<std::string_view>& kept) const {
    Link edited = existing.link;
    const LinkEdit edit{.change = [&](Link& link) { link = edited; },
                        .if_revision = std::vector{existing.link.revision},
                        .is_import = true};
    bool changes = false;
    const auto compare = [&](Field field, auto member) {
      if (!imported.stated.has(field) || imported.link.*member == existing.link.*member) return;
      if (existing.history_is_missing || was_changed_here(existing, field_name(field))) {
        kept.push_back(field_name(field));
      } else {
        edited.*member = imported.link.*member;
        changes = true;
      }
    };
    // Cleanup drops an expired link's targets, here or at the source, and that is no difference.
    const bool cleaned = imported.link.url.empty() ||
                         (existing.link.url.empty() && is_gone(imported.link, current_time()));
    if (cleaned && existing.link.url.empty()) return false;
    if (!cleaned) compare(Field::kUrl, &Link::url);
    if (!cleaned) compare(Field::kRules, &Link::rules);
    compare(Field::kStartsAt, &Link::starts_at);
    compare(Field::kExpiresAt, &Link::expires_at);
    compare(Field::kStatus, &Link::status);
    compare(Field::kCdnTtl, &Link::cdn_ttl);
    compare(Field::kForwardQuery, &Link::forward_query);
    compare(Field::kQueryMerge, &Link::replace_query);
    compare(Field::kExpiredUrl, &Link::expired_url);
    compare(Field::kForwardPath, &Link::forward_path);
    compare(Field::kTitle, &Link::title);
    compare(Field::kTags, &Link::tags);
    if (!changes) return false;
    const Caller caller = operator_caller(std::string(kUpdateActor));
    if (run.choices.dry_run) {
      apply_edit(existing.link, edit, caller, run.policy);
    } else {
      run.links.edit(existing.link, edit, caller, kUpdateReason);
    }
    return true;
  }

  void update(const ImportedLink& imported, const ExistingLink& existing) {
    if (imported.may_be_cut && imported.link.url != existing.link.url) {
      return batch.reject(imported,
                          "the file ends in this link's new target, so it may have been cut short. "
                          "If the row is whole, end it with a line break");
    }
    raise_clicks(imported, existing);
    std::vector<std::string_view> kept;
    try {
      ++(catch_up(imported, existing, kept) ? run.counts.updated : run.counts.unchanged);
    } catch (const Problem& problem) {
      batch.reject(imported, fmt::format("code {} cannot be updated: {}",
                                         quoted_cell(imported.printed_code), problem.what()));
    }
    if (kept.empty()) return;
    batch.kept.push_back(
        fmt::format("line {}: code {} differs from its row, and keeps its {} from here",
                    imported.line, quoted_cell(imported.printed_code), fmt::join(kept, ", ")));
  }

  void handle_taken_key(const ImportedLink& imported, const ExistingLink& existing) {
    if (run.choices.update && note_key(imported.link.key())) {
      if (came_from_import(imported, existing)) return update(imported, existing);
      if (imported.link.url == existing.link.url) raise_clicks(imported, existing);
    }
    const bool was_made_again = run.choices.update && existing.imported &&
                                imported.stated.has(Field::kCreatedAt) &&
                                imported.link.created_at != existing.link.created_at;
    count_or_reject(
        imported, existing.link,
        "already exists" + other_spelling(imported, existing.link.code) +
            (was_made_again ? " from another date (to update it, pass --ignore-column for the date)"
                            : ""));
  }

  // Of links in key order, returns those whose key is free, and deals with the others. Of rows with
  // the same key, the file's first wins.
  std::vector<ImportedLink*> new_among(const std::vector<ImportedLink*>& links) {
    std::vector<LinkKey> keys(links.size());
    std::ranges::transform(links, keys.begin(), [](const auto* each) { return each->link.key(); });
    const ExistingLinks found = run.store.find(keys);
    std::vector<ImportedLink*> fresh;
    for (ImportedLink* each : links) {
      if (const auto stored = found.find(joined(each->link.key())); stored != found.end()) {
        handle_taken_key(*each, stored->second);
      } else if (fresh.empty() || fresh.back()->link.key() != each->link.key()) {
        fresh.push_back(each);
      } else {
        ImportedLink& first = *fresh.back();
        // Netlify needs one rule for /docs and another for /docs/*, and here they are one link.
        if (each->link.url == first.link.url) first.link.forward_path |= each->link.forward_path;
        count_or_reject(*each, first.link,
                        fmt::format("is also on line {}{}", first.line,
                                    other_spelling(*each, first.printed_code)));
      }
    }
    run.store.raise_clicks(std::exchange(raised, {}));
    return fresh;
  }
};

}  // namespace

void write_batch(ImportRun& run, Batch& batch) {
  std::vector<ImportedLink*> links(batch.links.size());
  std::ranges::transform(batch.links, links.begin(), [](ImportedLink& each) { return &each; });
  // Key order keeps index writes close together, and two imports from deadlocking.
  std::ranges::sort(links, {}, [](const ImportedLink* each) {
    return std::tie(each->link.domain, each->link.code, each->line);
  });
  BatchWriter writer{run, batch};
  // A create may take one of the codes between the look and the write, and the batch then looks
  // again.
  for (int attempt = 1;; ++attempt) {
    links = writer.new_among(links);
    try {
      run.store.insert({links.begin(), links.end()});
      break;
    } catch (const SqlError& error) {
      if (error.state == kDomainChanged) {
        throw InputError(fmt::format("a domain has changed during the import. {}", error.what()));
      }
      const bool can_retry = error.is_unique_violation() || error.is_conflict();
      if (!can_retry || run.choices.dry_run || attempt == kMaxWriteAttempts) throw;
    } catch (const Unavailable&) {
      // The server ends the session of an import that stays suspended, to free the batch's codes.
      if (run.choices.dry_run || attempt > 2) throw;
    }
  }
  const Time now = current_time();
  run.counts.imported += links.size();
  for (const ImportedLink* each : links) {
    if (is_gone(each->link, now)) ++run.counts.not_live;
    if (run.choices.update) writer.note_key(each->link.key());
  }
}

}  // namespace edgelink
