#include "nginx-module/lookup/known_codes.hpp"

#include <algorithm>

#include "common/hash.hpp"
#include "common/imported_codes.hpp"
#include "common/text.hpp"

namespace edgelink {
namespace {

// At twice its capacity a filter passes an eighth of all guesses, and it soon passes most. Stopping
// there also keeps an edge from reading a huge table into a tiny filter.
constexpr std::int64_t kOverfullFactor = 2;
// More than the longest edgelink_poll_interval.
constexpr std::int64_t kPollsOverdueMs = 3000;

}  // namespace

KnownCodes::Status KnownCodes::status() const noexcept {
  if (capacity() == 0) return Status::kOff;
  if (codes() > kOverfullFactor * capacity()) return Status::kOverfull;
  return log_.is_ready() && is_loaded() ? Status::kReady : Status::kLoading;
}

bool KnownCodes::expects_polls(std::int64_t steady_ms) const noexcept {
  return log_.lag_ms(steady_ms) < kPollsOverdueMs;
}

bool KnownCodes::take_allowance(std::int64_t steady_ms) const noexcept {
  constexpr std::int64_t kEachMs = 1000 / kAllowedPerSecond;
  std::int64_t whole_at_ms = state_.allowance_whole_at_ms;
  const std::int64_t later = std::max(whole_at_ms, steady_ms) + kEachMs;
  return later - steady_ms <= kAllowedBurst * kEachMs &&
         state_.allowance_whole_at_ms.compare_exchange_strong(whole_at_ms, later);
}

void KnownCodes::add(std::uint64_t key_hash) const noexcept {
  if (capacity() > 0 && filter_.add(key_hash)) ++state_.codes;
}

template <typename KeyOf>
void KnownCodes::add_list(std::string_view list, KeyOf key_of) const noexcept {
  while (capacity() > 0 && !list.empty()) {
    const std::string_view item = take_until(list, kCodeSeparator);
    if (!item.empty()) add(hash_key(key_of(item), hash_seed_));
  }
}

void KnownCodes::add_import(std::int64_t seq, LinkKey import) const noexcept {
  if (!lists_its_codes(import.code)) return load_again(seq);
  add_list(import.code, [&](std::string_view code) { return LinkKey{import.domain, code}; });
}

// next_page() reads these two in the opposite order. So a load that has the new number also waits
// for the cursor to reach `seq`, and its pages have the links that were missed.
void KnownCodes::load_again(std::int64_t seq) const noexcept {
  raise_to(state_.missed_through, seq);
  ++state_.wanted_load;
}

std::optional<CodePageRequest> KnownCodes::next_page() const {
  const std::int64_t load = state_.wanted_load;
  if (is_loaded() || !log_.is_ready()) return std::nullopt;
  const std::int64_t log_cursor = log_.cursor;
  if (log_cursor < state_.missed_through) return std::nullopt;
  return CodePageRequest{load, log_cursor, state_.checkpoint.read(load)};
}

// A page has every link in its range that was logged up to the request's cursor, and the log gives
// all later ones. So it does not matter how long a load takes, or what is written meanwhile.
bool KnownCodes::can_use(const CodePageRequest& request, const CodePage& page) const noexcept {
  return request.load == state_.wanted_load && page.head_seq >= request.log_cursor &&
         log_.lineage.includes(page.timeline, page.head_seq);
}

void KnownCodes::add_page(const CodePageRequest& request, const CodePage& page) const noexcept {
  add_list(page.keys, split_key);
  if (page.next.empty()) {
    raise_to(state_.finished_load, request.load);
  } else {
    state_.checkpoint.write(request.load, page.next);
  }
}

}  // namespace edgelink
