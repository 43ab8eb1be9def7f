#pragma once

#include <cstdint>
#include <span>

#include "nginx-module/lookup/shared_table.hpp"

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
    raise_to(unpolled_[key_hash], read_seq);
  }

  void clear() const noexcept { SharedTable(memory_).clear(); }
  // For the state on disk. Whoever copies it while it is in use must read it from the end, so that
  // a filter is read before the seqs that take over from it.
  std::span<SharedNumber> words() const noexcept { return memory_; }

 private:
  std::span<SharedNumber> bucket_of(std::uint64_t key_hash) const noexcept;

  std::span<SharedNumber> memory_;
  SharedTable unpolled_;
  std::span<SharedNumber> buckets_;
};

}  // namespace edgelink
