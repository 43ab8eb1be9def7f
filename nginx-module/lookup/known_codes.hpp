#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <string_view>

#include "nginx-module/lookup/bloom_filter.hpp"
#include "nginx-module/lookup/load_checkpoint.hpp"
#include "nginx-module/lookup/log_position.hpp"

namespace edgelink {

// What the workers of a zone share about its known codes, apart from the filter's bits.
struct KnownCodesState {
  // Loads are numbered. The filter is whole while the one that is wanted has been finished.
  SharedNumber wanted_load{1};
  SharedNumber finished_load{0};
  // The newest change that may have made links without the filter hearing their codes.
  SharedNumber missed_through{0};
  SharedNumber codes{0};
  // Each request that waits for a poll takes the next ticket. A poll answers those that were taken
  // before it was sent.
  alignas(64) SharedNumber tickets_taken{0};
  SharedNumber tickets_answered{0};
  // When the allowance will be whole again, by the steady clock.
  SharedNumber allowance_whole_at_ms{0};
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
  // The allowance: unknown codes that a zone looks up all the same.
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
  // False if the primary has not answered a poll for seconds, so that none is worth waiting for.
  bool expects_polls(std::int64_t steady_ms) const noexcept;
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
  template <typename KeyOf>
  void add_list(std::string_view list, KeyOf key_of) const noexcept;

  KnownCodesState& state_;
  const LogPosition& log_;
  BloomFilter filter_;
  const std::uint64_t& hash_seed_;
};

}  // namespace edgelink
