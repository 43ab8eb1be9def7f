#include "tools/import/batch_writer.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <string>
#include <string_view>
#include <tuple>
#include <utility>

#include "create-service/base/problem.hpp"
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

}  // namespace

// A create may take one of the codes between the look and the write, and the batch then looks
// again.
void BatchWriter::take(Batch& batch, ImportCounts& counts) {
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
    if (updater_ != nullptr) updater_->claim(imported.link.key());
  }
}

void BatchWriter::drop_existing(Batch& batch, ImportCounts& counts) {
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
    } else if (updater_ == nullptr || !updater_->update(imported, *stored, batch, counts)) {
      const bool was_made_again = updater_ != nullptr && stored->imported &&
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
  if (updater_ != nullptr) updater_->write_clicks();
  batch.links = std::move(missing);
  drop_repeats(batch, counts);
}

}  // namespace edgelink
