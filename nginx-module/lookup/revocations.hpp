#pragma once

#include <cstdint>
#include <span>

#include "nginx-module/lookup/log_position.hpp"

namespace edgelink {

// For each key, a seq at or after its latest disable, restore or edit. The table has a fixed size,
// so keys share buckets. A bucket's Bloom filter says which of its keys were revoked, so that the
// others are not held to that seq. It errs only by giving too high a seq, which costs a lookup.
// Workers use it without a lock, and one may die at any point.
class Revocations {
 public:
  // `memory` is 64-byte aligned, and all zero for an empty table.
  explicit Revocations(std::span<SharedNumber> memory) noexcept;

  // `cursor` is the zone's place in the log.
  std::int64_t revoked_seq(std::uint64_t key_hash, const SharedNumber& cursor) const noexcept;

  // For a change in the log, before the cursor passes it.
  void add(std::uint64_t key_hash, std::int64_t seq) const noexcept;

  // For a link that a lookup has found disabled. That may be news, or may have happened years ago.
  // The log will tell, so this holds only until the cursor has reached `read_seq`.
  void add_until_polled(std::uint64_t key_hash, std::int64_t read_seq) const noexcept {
    raise_to(unpolled_[key_hash % unpolled_.size()], read_seq);
  }

  void clear() const noexcept { std::fill(memory_.begin(), memory_.end(), 0); }
  // For the state on disk. A filter may be emptied into its bucket's seq during a copy, so the
  // words must be read from the last to the first, as revoked_seq() reads them.
  std::span<SharedNumber> words() const noexcept { return memory_; }

 private:
  std::span<SharedNumber> bucket_of(std::uint64_t key_hash) const noexcept;

  std::span<SharedNumber> memory_;
  std::span<SharedNumber> unpolled_;
  std::span<SharedNumber> buckets_;
};

}  // namespace edgelink
