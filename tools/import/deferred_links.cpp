#include "tools/import/deferred_links.hpp"

#include <algorithm>
#include <functional>
#include <iterator>
#include <optional>
#include <set>
#include <span>
#include <string>
#include <string_view>
#include <utility>

#include "common/forwarded_query.hpp"
#include "common/text.hpp"
#include "tools/import/row_checker.hpp"
#include "tools/import/text/cells.hpp"

namespace edgelink {
namespace {

constexpr std::size_t kMaxDeferredBytes = std::size_t{64} << 20;
constexpr std::size_t kDeferredBatchRows = 2000;
// A browser gives up after 20 redirects, so a longer chain did not work at its source either.
constexpr int kMaxChainLength = 20;

// `first` is a URL of the short link `next`, which redirects to `target`. Returns the URL at which
// a visitor arrives, with the query and fragment that survive on the way.
std::string onward(const std::string& first, const Link& next, std::string target) {
  const std::size_t fragment = std::min(first.find('#'), first.size());
  std::string_view query = std::string_view(first).substr(0, fragment);
  take_until(query, '?');
  if (next.forward_query && !query.empty()) target = with_query(target, query, next.replace_query);
  // A browser keeps its fragment unless the next target has one.
  return target.find('#') == target.npos ? target + first.substr(fragment) : target;
}

// Makes the link answer as a visitor was answered who went on from its own target to `next`.
void join(ImportedLink& imported, const Link& next) {
  Link& link = imported.link;
  const std::string own_target = link.url;
  link.url = onward(own_target, next, next.url);
  // For --update, the row speaks for whatever the next link adds to it.
  if (next.starts_at) imported.stated.set(Field::kStartsAt);
  if (next.expires_at) imported.stated.set(Field::kExpiresAt);
  if (!next.rules.empty()) imported.stated.set(Field::kRules);
  for (Rule rule : next.rules) {
    rule.url = onward(own_target, next, rule.url);
    link.rules.push_back(std::move(rule));
  }
  link.forward_query = link.forward_query && next.forward_query;
  link.forward_path = link.forward_path && next.forward_path;
  link.starts_at = std::max(link.starts_at, next.starts_at);
  if (next.expires_at.value_or(Time::max()) < link.expires_at.value_or(Time::max())) {
    link.expires_at = next.expires_at;
    link.expired_url = next.expired_url;
  }
  if (next.disabled_at) {
    link.disabled_at = current_time();
    link.disabled_by = "import";
    link.disabled_reason = "It led to a link that was disabled.";
  }
}

// Returns why the hop cannot be replaced by its end, or nullptr. A rule holds only a target, so it
// cannot take over the next link's rules or expiry.
const char* follow_hop(ImportedLink& imported, const Hop& hop, const Link& next) {
  std::string& target = *targets_of(imported.link)[hop.target];
  if (&target == &imported.link.url) {
    join(imported, next);
    return nullptr;
  }
  if (!next.rules.empty() || next.expires_at || next.state(current_time()) != LinkState::kActive) {
    return "a rule or expired_url leads to a short link that has rules or an expiry of its own, or "
           "is not live";
  }
  target = onward(target, next, next.url);
  return nullptr;
}

void reject_chain(ImportedLink imported, std::string_view cause, Batch& batch) {
  const std::vector<std::string*> targets = targets_of(imported.link);
  batch.reject(imported,
               "url must not lead to this shortener's own domain, except to one of its links: " +
                   quoted_cell(imported.hops.empty() ? imported.link.url
                                                     : *targets[imported.hops[0].target]) +
                   std::string(cause));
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
    for (const Hop& hop : each.hops) {
      keys.push_back(hop.next.key());
    }
  }
  const std::vector<std::optional<ExistingLink>> found = store_.find(keys);
  std::span<const std::optional<ExistingLink>> rest = found;
  std::vector<ImportedLink> unknown;
  for (ImportedLink& imported : links) {
    const auto nexts = rest.first(imported.hops.size());
    rest = rest.subspan(nexts.size());
    if (std::ranges::any_of(nexts,
                            [](const auto& next) { return !next || next->link.url.empty(); })) {
      unknown.push_back(std::move(imported));
      continue;
    }
    const char* refusal = nullptr;
    for (std::size_t i = 0; i < nexts.size() && refusal == nullptr; ++i) {
      refusal = follow_hop(imported, imported.hops[i], nexts[i]->link);
    }
    if (refusal != nullptr) {
      batch.reject(imported, refusal);
      continue;
    }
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
    return std::ranges::any_of(each.hops, [&](const Hop& hop) {
      return unwritten.contains({hop.next.domain, hop.next.code});
    });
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
