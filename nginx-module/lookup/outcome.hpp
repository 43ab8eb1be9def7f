#pragma once

#include <array>
#include <cstddef>
#include <string_view>

#include "common/link_record.hpp"

namespace edgelink {

enum class Tier { kRedis, kReplica, kPrimary };
inline constexpr std::array<std::string_view, 3> kTierNames{"redis", "replica", "primary"};

// The first three values are the tiers'.
enum class Source { kRedis, kReplica, kPrimary, kShm, kStale, kFilter, kNone };
inline constexpr std::array<std::string_view, 7> kSourceNames{"redis", "replica", "primary", "shm",
                                                              "stale", "filter",  "none"};

template <typename Enum>
constexpr std::size_t index_of(Enum value) noexcept {
  return static_cast<std::size_t>(value);
}

// What the edge knows about a code. It does not own the target's bytes.
struct Outcome {
  enum class Kind { kUnavailable, kNotFound, kLink };

  Kind kind = Kind::kUnavailable;
  Source source = Source::kNone;
  LinkRecord link;
  // It could not be checked against the change log, so nobody may keep it.
  bool unverified = false;
};

}  // namespace edgelink
