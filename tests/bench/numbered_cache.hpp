#pragma once

#include <cstdint>
#include <string>
#include <string_view>

#include "common/hash.hpp"
#include "nginx-module/cache/standalone_cache.hpp"
#include "tests/bench/workload.hpp"

namespace edgelink::test {

inline constexpr std::size_t kMiB = 1024 * 1024;
inline constexpr std::int64_t kNow = 1'800'000'000'000;
inline constexpr std::int64_t kLater = kNow + 3'600'000;

inline HashedKey hashed(std::string_view code, std::string_view domain = {}) {
  return {{domain, code}, hash_key({domain, code}, 1)};
}

// The least that LinkCache::format takes.
inline constexpr std::size_t kSmallestCacheBytes = 128 * 1024;

// A cache of the synthetic links, which are named by number.
class NumberedCache : public StandaloneCache {
 public:
  using StandaloneCache::StandaloneCache;

  std::span<std::byte> memory() const { return memory_; }

  void put(std::uint64_t number, std::size_t target_bytes = 100) {
    const std::string code = code_of(number);
    const std::string target = target_of(code, target_bytes);
    store(hashed(code), {.target = target}, kLater, OpenGuard());
  }

  void put_range(std::uint64_t first, std::uint64_t count, std::size_t target_bytes = 100) {
    for (std::uint64_t number = first; number < first + count; ++number) {
      put(number, target_bytes);
    }
  }

  void put_missing(std::uint64_t number) {
    store_missing(hashed(code_of(number)), kLater, OpenGuard());
  }

  Found look_up(std::uint64_t number) { return find(hashed(code_of(number)), kNow, last); }
  bool has(std::uint64_t number) { return look_up(number) == Found::kLink; }

  std::uint64_t count_held(std::uint64_t first, std::uint64_t count) {
    std::uint64_t held = 0;
    for (std::uint64_t number = first; number < first + count; ++number) {
      held += has(number) ? 1 : 0;
    }
    return held;
  }

  // What an edge does for a request. Returns whether it was a hit.
  bool request(std::uint64_t number) {
    if (has(number)) return true;
    put(number);
    return false;
  }

  CachedLink last;
};

}  // namespace edgelink::test
