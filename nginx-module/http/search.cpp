#include "nginx-module/http/search.hpp"

#include <algorithm>

#include "nginx-module/http/worker.hpp"
#include "nginx-module/lookup/preload.hpp"

namespace edgelink {

Search::Search(const LinkRequest& request, std::string_view path) noexcept
    : request_(request), codes_(codes_in_path(path, request.location.preview)) {
  const Zone& zone = Worker::current().zone;
  for (std::size_t i = 0; i < codes_.size; ++i) {
    const LinkKey key = key_of(i).key;
    hashes_[i] = key.code == request.key.key.code ? request.key.hash : zone.hashed(key).hash;
  }
}

std::optional<Outcome> Search::find_known_prefix(CachedLink& buffer) noexcept {
  Worker& worker = Worker::current();
  if (codes_.size == 0 || !codes_.codes[codes_.size - 1].must_forward) return std::nullopt;
  for (std::size_t index = first_; index < codes_.size; ++index) {
    const HashedKey key = key_of(index);
    if (index + 1 < codes_.size && worker.zone.known_codes().lacks(key.hash)) continue;
    const auto hit = worker.lookups.cached(key, request_.location.lookup_policy(), buffer);
    if (!hit) break;
    if (!rules_out(index, *hit)) {
      first_ = index;
      return conclude(*hit);
    }
  }
  return std::nullopt;
}

std::optional<Outcome> Search::settle(CachedLink& buffer) noexcept {
  Worker& worker = Worker::current();
  const LookupPolicy policy = request_.location.lookup_policy();
  for (; first_ < codes_.size; ++first_) {
    const State state = states_[first_];
    if (state == State::kRuledOut) continue;
    if (state == State::kAsked) return std::nullopt;
    const HashedKey key = key_of(first_);
    const std::optional<Outcome> outcome = state == State::kOpen
                                               ? worker.lookups.cached(key, policy, buffer)
                                               : worker.lookups.fallback(key, policy, buffer);
    if (!outcome) return std::nullopt;
    // A path beneath a forwarding link could be a code, which only the primary can deny. The link
    // must work through an outage, so the known codes or a complete zone then deny it instead.
    if (outcome->kind == Outcome::Kind::kUnavailable && first_ + 1 < codes_.size &&
        (worker.zone.known_codes().lacks(key.hash) || Preload(worker.zone).holds_every_link())) {
      is_unsure_ = true;
    } else if (!rules_out(first_, *outcome)) {
      return conclude(*outcome);
    }
  }
  return conclude(is_unsure_ ? Outcome{} : not_found_);
}

// A link that has to wait for a better code's lookup is read from the zone again afterwards, as it
// may have been disabled by then.
std::optional<Outcome> Search::settle(std::size_t index, const Outcome& outcome,
                                      CachedLink& buffer) noexcept {
  if (outcome.kind == Outcome::Kind::kUnavailable) {
    states_[index] = State::kFailed;
  } else if (!rules_out(index, outcome)) {
    if (index == first_) return conclude(outcome);
    states_[index] = State::kOpen;
  }
  return settle(buffer);
}

Outcome Search::give_up(CachedLink& buffer) noexcept {
  std::ranges::replace_if(
      states_, [](State state) { return state != State::kRuledOut; }, State::kFailed);
  return settle(buffer).value_or(Outcome{});
}

bool Search::is_cached(std::size_t index) noexcept {
  CachedLink buffer;
  const std::optional<Outcome> hit =
      Worker::current().lookups.cached(key_of(index), request_.location.lookup_policy(), buffer);
  if (hit) rules_out(index, *hit);
  return hit.has_value();
}

bool Search::rules_out(std::size_t index, const Outcome& outcome) noexcept {
  const bool is_link = outcome.kind == Outcome::Kind::kLink;
  if (is_link ? !codes_.codes[index].must_forward || outcome.link.forward_path
              : outcome.kind == Outcome::Kind::kUnavailable) {
    return false;
  }
  states_[index] = State::kRuledOut;
  if (outcome.source != Source::kShm || not_found_.source == Source::kNone) {
    not_found_.source = outcome.source;
  }
  not_found_.unverified |= outcome.unverified;
  return true;
}

Outcome Search::conclude(Outcome outcome) noexcept {
  request_.passed_over = std::span(codes_.codes).first(first_);
  if (outcome.kind != Outcome::Kind::kLink) return outcome;
  request_.key = key_of(first_);
  request_.preview = codes_.codes[first_].preview;
  outcome.unverified |= not_found_.unverified;
  if (is_unsure_) outcome.source = Source::kStale;
  return outcome;
}

}  // namespace edgelink
