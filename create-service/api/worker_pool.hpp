#pragma once

#include <condition_variable>
#include <cstddef>
#include <deque>
#include <functional>
#include <mutex>
#include <stop_token>
#include <thread>
#include <vector>

namespace edgelink {

// Threads on which requests may block. Each connection has at most one request in hand, so
// `max_connections` bounds the queue.
class WorkerPool {
 public:
  explicit WorkerPool(int threads);

  // The task must not throw.
  void submit(std::function<void()> task);

  // Tasks that no thread has taken yet.
  std::size_t waiting();

 private:
  std::function<void()> next_task(const std::stop_token& stop);

  std::mutex mutex_;
  std::condition_variable_any queued_;
  std::deque<std::function<void()>> tasks_;
  std::vector<std::jthread> threads_;
};

}  // namespace edgelink
