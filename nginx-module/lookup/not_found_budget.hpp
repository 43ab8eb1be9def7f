#pragma once

#include <algorithm>
#include <bit>
#include <cstdint>
#include <string_view>

#include "nginx-module/lookup/zone.hpp"

namespace edgelink {

struct BudgetRate {
  std::int64_t microseconds_each = 0;
  std::int64_t burst = 0;
};

// How many lookups that end in 404 a client may cause, counted across workers. A client's debt is
// the time by which it is paid off. It is kept in two slots and the smaller counts, so that sharing
// one slot with a scanner costs nothing.
class NotFoundBudget {
 public:
  // `address` is the 4 or 16 bytes of an IP address. An IPv6 client is its /64.
  NotFoundBudget(const Zone& zone, BudgetRate rate, std::string_view address) noexcept
      : NotFoundBudget(zone.not_found_debts(), rate,
                       hash_bytes(client_part(address), zone.hash_seed())) {}

  // 0 if the client may cause a lookup now.
  std::int64_t wait_ms(std::int64_t steady_ms) const noexcept {
    const std::int64_t allowed = (rate_.burst - 1) * rate_.microseconds_each;
    const std::int64_t debt = std::min(first_.load(), second_.load()) - steady_ms * 1000;
    return debt <= allowed ? 0 : (debt - allowed + 999) / 1000;
  }

  void charge(std::int64_t steady_ms) const noexcept {
    add_debt(first_, steady_ms);
    if (&second_ != &first_) add_debt(second_, steady_ms);
  }

 private:
  NotFoundBudget(std::span<SharedNumber> debts, BudgetRate rate, std::uint64_t hash) noexcept
      : rate_(rate),
        first_(debts[hash % debts.size()]),
        second_(debts[std::rotl(hash, 32) % debts.size()]) {}

  static std::string_view client_part(std::string_view address) noexcept {
    constexpr std::string_view kMappedIpv4("\0\0\0\0\0\0\0\0\0\0\xff\xff", 12);
    return address.starts_with(kMappedIpv4) ? address.substr(12) : address.substr(0, 8);
  }

  void add_debt(SharedNumber& paid_off_at, std::int64_t steady_ms) const noexcept {
    raise_to(paid_off_at, steady_ms * 1000);
    paid_off_at += rate_.microseconds_each;
  }

  BudgetRate rate_;
  SharedNumber& first_;
  SharedNumber& second_;
};

}  // namespace edgelink
