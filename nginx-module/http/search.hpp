#pragma once

#include <array>
#include <cstddef>
#include <optional>

#include "nginx-module/http/link_request.hpp"

namespace edgelink {

// Finds which link a path means: that of the first of its codes_in_path() that has one. The caller
// does the lookups, and says what came of them.
class Search {
 public:
  // `path` is in lower case if the request's domain ignores case.
  Search(const LinkRequest& request, std::string_view path) noexcept;

  // A path beneath a forwarding link could be a code itself, and to look that up would slow every
  // visit. So this answers from the zone, if the filter of known codes lacks each longer code.
  std::optional<Outcome> find_known_prefix(CachedLink& buffer) noexcept;

  // The answer, or nothing while a lookup is needed. The zone is asked about each code that has not
  // been looked up.
  std::optional<Outcome> settle(CachedLink& buffer) noexcept;
  // The same, given the outcome of a lookup or of a visit to the zone.
  std::optional<Outcome> settle(std::size_t index, const Outcome& outcome,
                                CachedLink& buffer) noexcept;

  // Calls `start(index, key)`, which says whether a lookup began, for each code that could still
  // matter. They begin in one turn of the event loop, and so reach PostgreSQL as one statement.
  // False if there was nothing to start.
  template <typename Start>
  bool look_up(Start start) {
    if (first_ == codes_.size || states_[first_] != State::kOpen) return false;
    for (std::size_t i = first_; i < codes_.size; ++i) {
      if (states_[i] != State::kOpen || (i > first_ && is_cached(i))) continue;
      states_[i] = start(i, key_of(i)) ? State::kAsked : State::kFailed;
    }
    return true;
  }

  // Answers from what the zone has, however old.
  Outcome give_up(CachedLink& buffer) noexcept;

  // Once there is an answer, this names its link.
  const LinkRequest& request() const noexcept { return request_; }

 private:
  enum class State { kOpen, kAsked, kFailed, kRuledOut };

  HashedKey key_of(std::size_t index) const noexcept {
    return {{request_.key.key.domain, codes_.codes[index].code}, hashes_[index]};
  }
  bool is_cached(std::size_t index) noexcept;
  bool rules_out(std::size_t index, const Outcome& outcome) noexcept;
  Outcome conclude(Outcome outcome) noexcept;

  LinkRequest request_;
  PathCodes codes_;
  std::array<std::uint64_t, PathCodes::kMost> hashes_{};
  std::array<State, PathCodes::kMost> states_{};
  std::size_t first_ = 0;  // all codes before it are ruled out
  Outcome not_found_{Outcome::Kind::kNotFound};
  bool is_unsure_ = false;  // a code was ruled out although the primary could not be asked
};

}  // namespace edgelink
