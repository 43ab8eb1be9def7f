#include "nginx-module/lookup/known_codes.hpp"

#include "common/imported_codes.hpp"
#include "common/text.hpp"

namespace edgelink {
namespace {

// At twice its capacity a filter passes an eighth of all guesses, and it soon passes most. Stopping
// there also keeps an edge from reading a huge table into a tiny filter.
constexpr std::int64_t kOverfullFactor = 2;

}  // namespace

KnownCodes::Status KnownCodes::status() const noexcept {
  if (capacity() == 0) return Status::kOff;
  if (codes() > kOverfullFactor * capacity()) return Status::kOverfull;
  return log_.is_ready() && is_loaded() ? Status::kReady : Status::kLoading;
}

bool KnownCodes::take_allowance(std::int64_t steady_ms) const noexcept {
  constexpr std::int64_t kEachMs = 1000 / kAllowedPerSecond;
  std::int64_t full_at_ms = state_.allowance_full_at_ms;
  const std::int64_t later = std::max(full_at_ms, steady_ms) + kEachMs;
  return later - steady_ms <= kAllowedBurst * kEachMs &&
         state_.allowance_full_at_ms.compare_exchange_strong(full_at_ms, later);
}

void KnownCodes::add(std::uint64_t key_hash) const noexcept {
  if (capacity() > 0 && filter_.add(key_hash)) ++state_.codes;
}

void KnownCodes::add_import(std::int64_t seq, LinkKey import) const noexcept {
  if (!lists_its_codes(import.code)) return load_again(seq);
  for (std::string_view codes = import.code; capacity() > 0 && !codes.empty();) {
    const std::string_view code = take_until(codes, kCodeSeparator);
    if (!code.empty()) add(hash_key({import.domain, code}, hash_seed_));
  }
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
  for (std::string_view keys = page.keys; capacity() > 0 && !keys.empty();) {
    const std::string_view key = take_until(keys, kCodeSeparator);
    if (!key.empty()) add(hash_key(split_key(key), hash_seed_));
  }
  if (page.next.empty()) {
    raise_to(state_.finished_load, request.load);
  } else {
    state_.checkpoint.write(request.load, page.next);
  }
}

}  // namespace edgelink
