#pragma once

#include <cstdint>
#include <limits>

#include "nginx-module/lookup/outcome.hpp"

namespace edgelink {

// A node of a circular list, which leaves the list when it is destroyed.
class WaiterLink {
 public:
  WaiterLink() = default;
  WaiterLink(const WaiterLink&) = delete;
  WaiterLink& operator=(const WaiterLink&) = delete;
  ~WaiterLink() { leave(); }

  void leave() noexcept {
    previous_->next_ = next_;
    next_->previous_ = previous_;
    previous_ = next_ = this;
  }

 private:
  friend class WaiterQueue;

  WaiterLink* previous_ = this;
  WaiterLink* next_ = this;
};

// When a waiter joined its queue. Both numbers only rise along the queue.
struct Arrival {
  std::int64_t log_cursor = 0;
  std::int64_t poll_ticket = 0;  // see KnownCodes
};

// A request that waits for a lookup. It may leave at any time, and keeps its own deadline.
class Waiter : public WaiterLink {
 public:
  virtual void finish(const Outcome& outcome) noexcept = 0;

 protected:
  ~Waiter() = default;

 private:
  friend class WaiterQueue;

  Arrival arrival_;
};

class WaiterQueue {
 public:
  bool empty() const noexcept { return ends_.next_ == &ends_; }

  void push(Waiter& waiter, Arrival arrival) noexcept {
    waiter.arrival_ = arrival;
    waiter.previous_ = ends_.previous_;
    waiter.next_ = &ends_;
    ends_.previous_->next_ = &waiter;
    ends_.previous_ = &waiter;
  }

  // Finishes those whose `measure` is at most `latest`: one at a time, since finishing one may
  // destroy others.
  void finish(const Outcome& outcome, std::int64_t Arrival::* measure = &Arrival::log_cursor,
              std::int64_t latest = std::numeric_limits<std::int64_t>::max()) noexcept {
    while (!empty()) {
      auto* waiter = static_cast<Waiter*>(ends_.next_);
      if (waiter->arrival_.*measure > latest) return;
      waiter->leave();
      waiter->finish(outcome);
    }
  }

 private:
  WaiterLink ends_;
};

}  // namespace edgelink
