#include "tools/import/deferred_links.hpp"

#include <algorithm>
#include <functional>
#include <iterator>
#include <optional>
#include <set>
#include <string>
#include <string_view>
#include <utility>

#include "common/forwarded_query.hpp"
#include "common/text.hpp"
#include "create-service/base/files/cells.hpp"
#include "tools/import/link_targets.hpp"

namespace edgelink {
namespace {

constexpr std::size_t kMaxDeferredBytes = std::size_t{64} << 20;
constexpr std::size_t kDeferredBatchRows = 2000;
// A browser gives up after 20 redirects, so a longer chain did not work at its source either.
constexpr int kMaxChainLength = 20;

// Makes `link` answer as a visitor was answered who went on to `next`.
void join(ImportedLink& imported, const Link& next) {
  Link& link = imported.link;
  const std::string own_target = link.url;
  const std::size_t fragment = std::min(own_target.find('#'), own_target.size());
  std::string_view query = std::string_view(own_target).substr(0, fragment);
  take_until(query, '?');
  const auto onward = [&](std::string target) {
    if (next.forward_query && !query.empty())
      target = with_query(target, query, next.replace_query);
    // A browser keeps its fragment unless the next target has one.
    return target.find('#') == target.npos ? target + own_target.substr(fragment) : target;
  };
  link.url = onward(next.url);
  // For --update, the row speaks for whatever the next link adds to it.
  if (next.starts_at) imported.stated.set(Field::kStartsAt);
  if (next.expires_at) imported.stated.set(Field::kExpiresAt);
  if (!next.rules.empty()) imported.stated.set(Field::kRules);
  for (Rule rule : next.rules) {
    rule.url = onward(rule.url);
    link.rules.push_back(std::move(rule));
  }
  link.forward_query = link.forward_query && next.forward_query;
  link.starts_at = std::max(link.starts_at, next.starts_at);
  if (next.expires_at) {
    link.expires_at = std::min(*next.expires_at, link.expires_at.value_or(Time::max()));
  }
  if (next.disabled_at) {
    link.disabled_at = current_time();
    link.disabled_by = "import";
    link.disabled_reason = "It led to a link that was disabled.";
  }
}

void reject_chain(const ImportedLink& imported, std::string_view cause, Batch& batch) {
  batch.reject(imported, "url must not lead to this shortener, except to one of its links: " +
                             quoted_cell(imported.link.url) + std::string(cause));
}

}  // namespace

void DeferredLinks::add(Batch& batch) {
  std::vector<ImportedLink> excess;
  for (ImportedLink& imported : batch.deferred) {
    bytes_ += 2 * sizeof imported + imported.row_text.size() * 2;
    (bytes_ <= kMaxDeferredBytes ? waiting_ : excess).push_back(std::move(imported));
  }
  batch.deferred.clear();
  for (const ImportedLink& imported : follow_chains(std::move(excess), batch)) {
    reject_chain(imported, " is not stored yet, and too many rows wait. Import the file again",
                 batch);
  }
}

// Adds to the batch those whose next link is stored, and returns the others.
std::vector<ImportedLink> DeferredLinks::follow_chains(std::vector<ImportedLink> links,
                                                       Batch& batch) {
  if (links.empty()) return {};
  std::vector<LinkKey> keys;
  keys.reserve(links.size());
  for (const ImportedLink& each : links) {
    keys.push_back(each.leads_to ? each.leads_to->key() : LinkKey{});
  }
  const std::vector<std::optional<ExistingLink>> found = store_.find(keys);
  std::vector<ImportedLink> unknown;
  for (std::size_t i = 0; i < links.size(); ++i) {
    ImportedLink& imported = links[i];
    const std::optional<ExistingLink>& next = found[i];
    if (imported.leads_to && (!next || next->link.url.empty())) {
      unknown.push_back(std::move(imported));
      continue;
    }
    if (next) join(imported, next->link);
    TargetFault fault = check_imported_targets(imported.link, policy_, current_time());
    if (!fault.reason.empty()) {
      batch.reject(imported, std::move(fault.reason));
    } else {
      batch.links.push_back(std::move(imported));
    }
  }
  return unknown;
}

void DeferredLinks::start_round() {
  std::set<std::pair<std::string, std::string>> unwritten;
  for (const ImportedLink& each : waiting_) {
    unwritten.emplace(each.link.domain, each.link.code);
  }
  const auto ready = std::partition(waiting_.begin(), waiting_.end(), [&](const auto& each) {
    return each.leads_to && unwritten.contains({each.leads_to->domain, each.leads_to->code});
  });
  round_.assign(std::make_move_iterator(ready), std::make_move_iterator(waiting_.end()));
  waiting_.erase(ready, waiting_.end());
  std::ranges::sort(round_, std::greater(), &ImportedLink::line);
}

bool DeferredLinks::next(Batch& batch) {
  batch = {};
  if (round_.empty() && rounds_++ < kMaxChainLength) start_round();
  std::vector<ImportedLink> links;
  for (; !round_.empty() && links.size() < kDeferredBatchRows; round_.pop_back()) {
    links.push_back(std::move(round_.back()));
  }
  if (links.empty()) {
    for (const ImportedLink& imported : std::exchange(waiting_, {})) {
      reject_chain(imported, " starts a loop, or a chain of over 20 links", batch);
    }
    return !batch.rejects.empty();
  }
  for (const ImportedLink& imported : follow_chains(std::move(links), batch)) {
    reject_chain(imported, " is unknown", batch);
  }
  return true;
}

}  // namespace edgelink
