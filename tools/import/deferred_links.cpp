#include <algorithm>
#include <utility>

#include "common/forwarded_query.hpp"
#include "common/text.hpp"
#include "tools/import/import_run.hpp"

namespace edgelink {
namespace {

constexpr std::size_t kMaxDeferredBytes = std::size_t{64} << 20;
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

// The link's own target is the short link `next`. Makes it answer as the two did together.
void join(ImportedLink& imported, const Link& next) {
  Link& link = imported.link;
  const std::string own_target = link.url;
  link.url = onward(own_target, next, next.url);
  // What the next link adds counts as stated by the row, so that --update compares it too.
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

// Replaces a hop by its end. A rule holds only a target, so it cannot take over the next link's
// rules or expiry.
void follow_hop(ImportedLink& imported, const Hop& hop, const Link& next) {
  std::string& target = *targets_of(imported.link)[hop.target];
  if (&target == &imported.link.url) return join(imported, next);
  if (!next.rules.empty() || next.expires_at || next.state(current_time()) != LinkState::kActive) {
    throw Problem(400,
                  "a rule or expired_url leads to a short link that has rules or an expiry of its "
                  "own, or is not live");
  }
  target = onward(target, next, next.url);
}

Problem bad_chain(ImportedLink& imported, const Hop& hop, std::string_view cause) {
  return bad_field("url",
                   "must not lead to this shortener's own domain, except to one of its links: " +
                       quoted_cell(*targets_of(imported.link)[hop.target]).append(cause));
}

// Moves each link to the batch with the targets at its chains' ends, or rejects it.
void follow_chains(ImportRun& run, std::span<ImportedLink> links, std::string_view if_unknown,
                   Batch& batch) {
  std::vector<LinkKey> keys;
  for (const ImportedLink& each : links) {
    for (const Hop& hop : each.hops) {
      keys.push_back(hop.next.key());
    }
  }
  const ExistingLinks found = run.store.find(keys);
  for (ImportedLink& imported : links) {
    try {
      for (const Hop& hop : imported.hops) {
        const auto next = found.find(joined(hop.next.key()));
        if (next == found.end() || next->second.link.url.empty()) {
          throw bad_chain(imported, hop, if_unknown);
        }
        follow_hop(imported, hop, next->second.link);
      }
      check_imported_targets(run, imported, current_time());
      if (!imported.hops.empty()) throw bad_chain(imported, imported.hops[0], " ends its chain");
      batch.links.push_back(std::move(imported));
    } catch (const Problem& problem) {
      batch.reject(imported, problem.what());
    }
  }
}

}  // namespace

void defer_links(ImportRun& run, Batch& batch) {
  std::vector<ImportedLink> excess;
  for (ImportedLink& imported : std::exchange(batch.deferred, {})) {
    run.deferred_bytes += 2 * sizeof imported + imported.row_text.size() * 2;
    (run.deferred_bytes <= kMaxDeferredBytes ? run.deferred : excess)
        .push_back(std::move(imported));
  }
  follow_chains(run, excess, " is not stored yet, and too many rows wait. Import the file again",
                batch);
}

void finish_deferred_links(ImportRun& run, const std::function<void(Batch)>& write) {
  std::span<ImportedLink> waiting = run.deferred;
  // Each round writes the links that lead to none that is still waiting.
  for (int round = 0; round < kMaxChainLength; ++round) {
    std::set<std::string> unwritten;
    for (const ImportedLink& each : waiting) {
      unwritten.insert(joined(each.link.key()));
    }
    const auto blocked = std::ranges::partition(waiting, [&](const ImportedLink& each) {
      return std::ranges::none_of(
          each.hops, [&](const Hop& hop) { return unwritten.contains(joined(hop.next.key())); });
    });
    std::ranges::sort(waiting.begin(), blocked.begin(), {}, &ImportedLink::line);
    while (waiting.size() > blocked.size()) {
      const std::size_t count = std::min(waiting.size() - blocked.size(), Batch::kMaxRows);
      Batch batch;
      follow_chains(run, waiting.first(count), " is unknown", batch);
      write(std::move(batch));
      waiting = waiting.subspan(count);
    }
  }
  Batch loops;
  for (ImportedLink& each : waiting) {
    loops.reject(
        each, bad_chain(each, each.hops[0], " starts a loop, or a chain of over 20 links").what());
  }
  write(std::move(loops));
}

}  // namespace edgelink
