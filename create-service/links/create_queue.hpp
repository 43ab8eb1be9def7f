#pragma once

#include <chrono>
#include <condition_variable>
#include <cstddef>
#include <deque>
#include <mutex>
#include <span>
#include <stop_token>
#include <thread>
#include <vector>

#include "create-service/api/router.hpp"
#include "create-service/links/create_order.hpp"

namespace edgelink {

struct QueuedCreate {
  CreateOrder order;
  Reply reply;
  Headers headers;                                 // added to the answer
  std::size_t bytes = 0;                           // roughly the memory that it holds
  std::chrono::steady_clock::time_point deadline;  // for its transaction to start
};

// Lets concurrent creates share a transaction: whatever arrives while one group is being written
// forms the next, so a lone create never waits for company. service.get<CreateQueue>().
class CreateQueue {
 public:
  explicit CreateQueue(Service& service);

  // Never blocks. Throws Unavailable if too much is waiting.
  void submit(QueuedCreate create);

 private:
  std::vector<QueuedCreate> next_group(const std::stop_token& stop);
  void write(std::span<const QueuedCreate> group);
  void write_apart(const QueuedCreate& create);

  Service& service_;
  Duration longest_wait_;
  std::mutex mutex_;
  std::condition_variable_any arrived_;
  std::deque<QueuedCreate> waiting_;
  std::size_t waiting_bytes_ = 0;
  std::vector<std::jthread> writers_;
};

}  // namespace edgelink
