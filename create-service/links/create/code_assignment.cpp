#include "create-service/links/create/code_assignment.hpp"

#include <fmt/format.h>

#include <set>

#include "create-service/links/link_metrics.hpp"

namespace edgelink {
namespace {

using NewLinks = std::vector<NewLink*>;

// After this many rounds with a collision, the counter is in a run of codes that an import brought
// from another database. It then jumps twice as far each round.
constexpr int kRoundsBeforeSkipping = 32;
constexpr int kMaxCollisionRounds = 56;

// Half full, a space of short codes refuses one create in 65,000; nine-tenths full, one in five.
constexpr int kMaxShortCodeCollisions = 16;

// Whether any might reuse a link that exists, or one of the others.
bool might_reuse(PipelinedTransaction& transaction, const NewLinks& links) {
  LinkInserts reusing;
  std::set<std::string_view> targets;
  for (NewLink* wanted : links) {
    const bool is_first = targets.insert(wanted->link.url).second;
    if (wanted->reuse && !is_first) return true;
    if (wanted->reuse) reusing.push_back(wanted);
  }
  return !reusing.empty() && !are_new_targets(transaction, reusing);
}

void reuse_existing(PipelinedTransaction& transaction, NewLinks links) {
  std::erase_if(links, [](const NewLink* wanted) { return !wanted->reuse; });
  if (links.empty()) return;
  auto found = find_reusable(transaction, {links.begin(), links.end()});
  for (std::size_t i = 0; i < links.size(); ++i) {
    if (!found[i]) continue;
    links[i]->link = std::move(*found[i]);
    links[i]->outcome = NewLink::Outcome::kReused;
  }
}

// A link may reuse one ahead of it in its batch, so it waits until that is in. A round for each
// would take quadratic time. So the first round takes one link for each target, the second one for
// each way of asking for it, and the third all that are left.
NewLinks next_to_insert(const NewLinks& links, int round) {
  if (std::ranges::none_of(links, &NewLink::reuse)) return links;
  std::set<std::string> seen;
  NewLinks chosen;
  for (NewLink* wanted : links) {
    if (!wanted->is_pending()) continue;
    const Link& link = wanted->link;
    const bool is_first =
        round > 1 || seen.insert(round == 0 ? joined({link.domain, link.url}) + ' ' + link.owner
                                            : reuse_signature(*wanted))
                         .second;
    if (is_first || !wanted->reuse) chosen.push_back(wanted);
  }
  return chosen;
}

// Returns how many generated codes were taken. Those links stay pending.
std::size_t insert_links(PipelinedTransaction& transaction, const NewLinks& links) {
  for (LinkInsert* inserted : insert_where_free(transaction, {links.begin(), links.end()})) {
    static_cast<NewLink*>(inserted)->outcome = NewLink::Outcome::kCreated;
  }
  std::size_t collisions = 0;
  for (NewLink* wanted : links) {
    if (!wanted->is_pending()) continue;
    if (wanted->is_alias) {
      wanted->refuse(conflict("alias is already taken", "alias").coded("alias_taken"));
    } else if (has_short_code(*wanted) && ++wanted->collisions == kMaxShortCodeCollisions) {
      wanted->refuse(conflict(
          fmt::format("length is too short: most codes of {} characters are taken on this domain",
                      *wanted->code_length),
          "length"));
    } else {
      wanted->link.code.clear();
      ++collisions;
    }
  }
  return collisions;
}

}  // namespace

void CodeAssignment::draw_codes(const NewLinks& links) const {
  for (NewLink* wanted : links) {
    if (!wanted->link.code.empty()) continue;
    do {
      wanted->link.code = generator.draw(transaction.connection(), wanted->code_length,
                                         domains.ignores_case(wanted->link.domain));
    } while (policy.is_reserved(wanted->link.code));
  }
}

bool CodeAssignment::insert_optimistically(const NewLinks& links) const {
  const auto is_plain = [](NewLink* wanted) {
    return !wanted->is_alias && !has_short_code(*wanted);
  };
  if (links.empty() || links.size() > kMaxOptimisticLinks ||
      !std::all_of(links.begin(), links.end(), is_plain) || might_reuse(transaction, links)) {
    return false;
  }
  draw_codes(links);
  defer_insert(transaction, {links.begin(), links.end()});
  for (NewLink* wanted : links) {
    wanted->outcome = NewLink::Outcome::kCreated;
  }
  return true;
}

void CodeAssignment::insert_or_reuse(NewLinks links) const {
  for (int round = 0, collision_rounds = 0; !links.empty();) {
    reuse_existing(transaction, links);
    const NewLinks chosen = next_to_insert(links, round);
    if (chosen.empty()) return;
    draw_codes(chosen);
    if (const std::size_t collisions = insert_links(transaction, chosen)) {
      code_collisions.add(collisions);
      if (++collision_rounds == kMaxCollisionRounds) throw Unavailable("found no free code");
      if (collision_rounds >= kRoundsBeforeSkipping) {
        generator.skip(transaction.connection(),
                       std::int64_t{1000} << (collision_rounds - kRoundsBeforeSkipping));
      }
    } else {
      ++round;
    }
    std::erase_if(links, [](const NewLink* wanted) { return !wanted->is_pending(); });
  }
}

}  // namespace edgelink
