#pragma once

#include <algorithm>
#include <cstddef>
#include <mutex>
#include <string>
#include <unordered_map>
#include <utility>

#include "create-service/base/metrics.hpp"
#include "create-service/base/problem.hpp"

namespace edgelink {

inline Counter share_refusals{"edgelink_api_share_refusals_total",
                              "Requests refused because their key held its share of a resource.",
                              {"resource"}};

// A resource, such as memory, divided among clients as network switches divide their buffers: a
// client may hold `ratio` times what is left free. With a ratio of 1, one greedy client ends up
// with a half, two with a third each, and so on. A newcomer finds room, and nobody needs to know
// how many clients there are. Usable from any thread.
class FairShares {
 public:
  FairShares(std::string resource, std::size_t capacity, std::size_t ratio = 1)
      : resource_(std::move(resource)), capacity_(capacity), ratio_(ratio) {}

  // Throws a Problem unless the client could take more: 429, or 503 if others hold it all.
  void require_room(const std::string& client) {
    const std::lock_guard lock(mutex_);
    check(client, 1);
  }

 private:
  friend class Share;

  void check(const std::string& client, std::size_t wanted) const {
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

  const std::string resource_;
  const std::size_t capacity_;
  const std::size_t ratio_;
  std::mutex mutex_;
  std::unordered_map<std::string, std::size_t> held_;
  std::size_t total_ = 0;
};

// What one request holds of its client's share, until it is destroyed.
class Share {
 public:
  Share(FairShares& shares, std::string client) : shares_(shares), client_(std::move(client)) {}
  Share(const Share&) = delete;
  Share& operator=(const Share&) = delete;
  ~Share() { set(0); }

  // Throws as FairShares::require_room() does.
  void grow_to(std::size_t amount) {
    if (amount <= amount_) return;
    const std::lock_guard lock(shares_.mutex_);
    shares_.check(client_, amount - amount_);
    hold(amount);
  }

  // Never refuses. It is for memory that has been allocated already.
  void set(std::size_t amount) {
    if (amount == amount_) return;
    const std::lock_guard lock(shares_.mutex_);
    hold(amount);
  }

 private:
  void hold(std::size_t amount) {
    std::size_t& held = shares_.held_[client_];
    held = held - amount_ + amount;
    shares_.total_ = shares_.total_ - amount_ + amount;
    amount_ = amount;
    if (held == 0) shares_.held_.erase(client_);
  }

  FairShares& shares_;
  const std::string client_;
  std::size_t amount_ = 0;
};

}  // namespace edgelink
