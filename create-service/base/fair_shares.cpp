#include "create-service/base/fair_shares.hpp"

#include <algorithm>

#include "create-service/base/problem.hpp"

namespace edgelink {

void FairShares::require_room(const std::string& client) {
  const std::lock_guard lock(mutex_);
  check(client, 1);
}

void FairShares::check(const std::string& client, std::size_t wanted) const {
  const auto found = held_.find(client);
  const std::size_t held = found == held_.end() ? 0 : found->second;
  const std::size_t free = capacity_ - std::min(capacity_, total_);
  if (wanted <= free && (held == 0 || held + wanted <= ratio_ * (free - wanted))) return;
  share_refusals.add({resource_});
  if (held == 0) throw Problem(503, "the service is out of " + resource_ + "; try again shortly");
  throw Problem(429,
                "this client has used its share of the service's " + resource_ +
                    "; send fewer requests at once, and read their answers",
                {}, {{"Retry-After", "1"}});
}

void Share::grow_to(std::size_t amount) {
  if (amount <= amount_) return;
  const std::lock_guard lock(shares_.mutex_);
  shares_.check(client_, amount - amount_);
  record(amount);
}

void Share::set(std::size_t amount) {
  if (amount == amount_) return;
  const std::lock_guard lock(shares_.mutex_);
  record(amount);
}

void Share::record(std::size_t amount) {
  std::size_t& held = shares_.held_[client_];
  held = held - amount_ + amount;
  shares_.total_ = shares_.total_ - amount_ + amount;
  amount_ = amount;
  if (held == 0) shares_.held_.erase(client_);
}

}  // namespace edgelink
