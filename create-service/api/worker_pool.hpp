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

// Threads on which requests may block. Clients take turns, and each may occupy only as many
// threads as it leaves free. A connection has at most one request in hand, so
// `max_connections` bounds the queue.
class WorkerPool {
 public:
  // Each thread first calls `on_start`, if there is one.
  explicit WorkerPool(std::size_t threads, void (*on_start)() = nullptr);

  // The task must not throw. A heavy one may need tens of megabytes, so it counts as three eighths
  // of the threads: a client runs one at a time, and all clients together three.
  void submit(const std::string& client, bool is_heavy, std::function<void()> task);

 private:
  struct Task {
    std::string client;
    std::size_t weight;
    std::function<void()> run;
  };

  bool may_start(const Task& task) const;
  void work(const std::stop_token& stop);

  const std::size_t size_;
  std::mutex mutex_;
  std::condition_variable_any changed_;
  FairQueue<Task> tasks_;
  std::vector<const Task*> running_;
  std::vector<std::jthread> threads_;
};

}  // namespace edgelink
