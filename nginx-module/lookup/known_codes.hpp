#pragma once

#include <algorithm>
#include <array>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <string_view>

#include "common/hash.hpp"
#include "nginx-module/lookup/log_position.hpp"

namespace edgelink {

// A split-block Bloom filter in shared memory. A key sets one bit in each word of one cache line,
// so it costs one cache miss. Bits are only ever set, so any number of workers may use it without
// a lock, and one may die at any point.
class BloomFilter {
 public:
  // With this many bits for each key, 0.65% of other keys seem to be present.
  static constexpr std::size_t kBitsPerKey = 11;

  // `memory` is 64-byte aligned, and all zero for an empty filter.
  explicit BloomFilter(std::span<std::byte> memory) noexcept
      : words_(reinterpret_cast<SharedNumber*>(memory.data()),
               memory.size() / sizeof(SharedNumber)) {}

  std::size_t capacity() const noexcept { return words_.size() * 64 / kBitsPerKey; }

  bool may_contain(std::uint64_t hash) const noexcept {
    std::uint64_t places = bit_places(hash);
    for (const SharedNumber& word : block_of(hash)) {
      if ((word & take_bit(places)) == 0) return false;
    }
    return true;
  }

  // False if the key seemed to be present already.
  bool add(std::uint64_t hash) const noexcept {
    if (may_contain(hash)) return false;
    std::uint64_t places = bit_places(hash);
    for (SharedNumber& word : block_of(hash)) {
      word |= take_bit(places);
    }
    return true;
  }

 private:
  static constexpr std::size_t kBlockWords = 8;

  // The hash's remainder picks the block, so it is mixed again for the bits.
  static std::uint64_t bit_places(std::uint64_t hash) noexcept { return hash * 0x9E3779B97F4A7C15; }

  static std::int64_t take_bit(std::uint64_t& places) noexcept {
    const std::int64_t bit = std::int64_t{1} << (places >> 58);
    places <<= 6;
    return bit;
  }

  std::span<SharedNumber> block_of(std::uint64_t hash) const noexcept {
    return words_.subspan(hash % (words_.size() / kBlockWords) * kBlockWords, kBlockWords);
  }

  std::span<SharedNumber> words_;
};

// How far a load of the known codes has come, kept in the zone so that any worker can go on with
// it. A writer may die midway, or meet another. So the text has a checksum, and a load whose
// checkpoint fails it starts from the beginning, which is always safe.
class LoadCheckpoint {
 public:
  static constexpr std::size_t kMaxBytes = 1000;

  void write(std::int64_t load, std::string_view page_cursor) noexcept {
    length_ =
        std::ranges::copy(page_cursor.substr(0, kMaxBytes), text_.begin()).out - text_.begin();
    checksum_ = hash_bytes(page_cursor, load);
  }

  // Empty, for the beginning, unless that load wrote it.
  std::string read(std::int64_t load) const {
    const std::string page_cursor(text_.begin(), text_.begin() + length_);
    return hash_bytes(page_cursor, load) == checksum_ ? page_cursor : "";
  }

 private:
  std::atomic<std::size_t> length_{0};
  std::atomic<std::uint64_t> checksum_{0};
  std::array<std::atomic<char>, kMaxBytes> text_{};
};

// What the workers of a zone share about its known codes, apart from the filter's bits.
struct KnownCodesState {
  // Loads are numbered. The filter has every key once the wanted load is the finished one.
  SharedNumber wanted_load{1};
  SharedNumber finished_load{0};
  // The newest change that may have made links whose codes the log did not list.
  SharedNumber missed_through{0};
  SharedNumber codes{0};
  // Each request that waits for a poll takes the next ticket. A poll answers those that were taken
  // before it was sent.
  alignas(64) SharedNumber tickets_taken{0};
  SharedNumber tickets_answered{0};
  // When the allowance will be back at its full burst, by the steady clock.
  SharedNumber allowance_full_at_ms{0};
  alignas(64) LoadCheckpoint checkpoint;
};

struct CodePageRequest {
  std::int64_t load = 0;
  std::int64_t log_cursor = 0;  // the page must have every link that was made up to here
  std::string page_cursor;
  // If set, the page has the keys that were logged after this seq, and the cursors are seqs.
  std::optional<std::int64_t> after_seq;
};

struct CodePage {
  // Of the server that it comes from.
  std::int64_t timeline = 0;
  std::int64_t head_seq = 0;
  std::string_view keys;  // each as joined() spells it, with spaces between
  std::string_view next;  // empty after the last page
};

// A filter of every link's key, so that a guessed code needs no lookup. Once loaded, it has every
// key that was logged up to the zone's cursor. Codes are never reused, so it is never emptied: a
// key too many costs a lookup and nothing else.
class KnownCodes {
 public:
  enum class Status { kOff, kLoading, kOverfull, kReady };
  static constexpr std::array<std::string_view, 4> kStatusNames{"off", "loading", "overfull",
                                                                "ready"};
  // The allowance: so many unknown codes are looked up at once, without waiting for a poll.
  static constexpr std::int64_t kAllowedPerSecond = 10;
  static constexpr std::int64_t kAllowedBurst = 50;

  // With no `filter_memory` it is off.
  KnownCodes(KnownCodesState& state, const LogPosition& log, std::span<std::byte> filter_memory,
             const std::uint64_t& hash_seed) noexcept
      : state_(state), log_(log), filter_(filter_memory), hash_seed_(hash_seed) {}

  Status status() const noexcept;
  // A code whose bits were all set by others is not counted, so this is a little low.
  std::int64_t codes() const noexcept { return state_.codes; }
  std::int64_t capacity() const noexcept { return static_cast<std::int64_t>(filter_.capacity()); }

  // For lookups.

  // Whether no link with this key was logged up to the zone's cursor. False if that is not known.
  bool lacks(std::uint64_t key_hash) const noexcept {
    return status() == Status::kReady && !filter_.may_contain(key_hash);
  }
  bool take_allowance(std::int64_t steady_ms) const noexcept;
  std::int64_t take_ticket() const noexcept { return ++state_.tickets_taken; }
  std::int64_t last_answered_ticket() const noexcept { return state_.tickets_answered; }

  // For the log. The first three are called before the zone's cursor passes the change.

  void add(std::uint64_t key_hash) const noexcept;
  // The code of `import` is a list, as common/imported_codes.hpp describes.
  void add_import(std::int64_t seq, LinkKey import) const noexcept;
  // Links may have been made up to `seq` whose codes the log does not give.
  void load_again(std::int64_t seq) const noexcept;
  // For a zone that starts over, whose seqs may now be lower.
  void forget_seqs() const noexcept { state_.missed_through = 0; }
  std::int64_t last_ticket() const noexcept { return state_.tickets_taken; }
  void answer_through(std::int64_t ticket) const noexcept {
    raise_to(state_.tickets_answered, ticket);
  }

  // For the load. Any worker may take any step, even twice.

  std::int64_t wanted_load() const noexcept { return state_.wanted_load; }
  bool is_loaded() const noexcept { return state_.finished_load == state_.wanted_load; }
  // Empty if the load is finished, or has to wait for the log.
  std::optional<CodePageRequest> next_page() const;
  // False if the page comes from another history or a server that lags, or if its load is no longer
  // wanted.
  bool can_use(const CodePageRequest& request, const CodePage& page) const noexcept;
  // Adds its keys, and moves the load on to the next.
  void add_page(const CodePageRequest& request, const CodePage& page) const noexcept;

 private:
  KnownCodesState& state_;
  const LogPosition& log_;
  BloomFilter filter_;
  const std::uint64_t& hash_seed_;
};

}  // namespace edgelink
