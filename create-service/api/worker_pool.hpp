#pragma once

#include <condition_variable>
#include <cstddef>
#include <functional>
#include <mutex>
#include <stop_token>
#include <string>
#include <thread>
#include <vector>

#include "create-service/base/fair_queue.hpp"

namespace edgelink {

// Threads on which requests may block. Clients take turns, and each may occupy only its share of
// the threads; see fits_share(). A connection has at most one request in hand, so
// `max_connections` bounds the queue.
class WorkerPool {
 public:
  // Each thread first calls `on_start`, if there is one.
  explicit WorkerPool(std::size_t threads, void (*on_start)() = nullptr);

  // The task must not throw.
  void submit(const std::string& client, std::function<void()> task);

  // The client's tasks that no thread has taken yet.
  std::size_t waiting(const std::string& client);

 private:
  struct Task {
    std::string client;
    std::function<void()> run;
  };

  void work(const std::stop_token& stop);

  const std::size_t size_;
  std::mutex mutex_;
  std::condition_variable_any changed_;
  FairQueue<Task> tasks_;
  std::vector<const std::string*> running_;  // the client of each task that a thread has
  std::vector<std::jthread> threads_;
};

}  // namespace edgelink
