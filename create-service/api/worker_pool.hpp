#pragma once

#include <algorithm>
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
  // Each thread first calls `on_start`.
  explicit WorkerPool(std::size_t threads, void (*on_start)() = [] {}) : size_(threads) {
    running_.reserve(threads);
    for (std::size_t i = 0; i < threads; ++i) {
      threads_.emplace_back([this, on_start](const std::stop_token& stop) {
        on_start();
        work(stop);
      });
    }
  }

  // The task must not throw. A heavy one may need tens of megabytes, so it counts as three eighths
  // of the threads: a client runs one at a time, and all clients together three.
  void submit(const std::string& client, bool is_heavy, std::function<void()> task) {
    const std::size_t weight = is_heavy ? std::max<std::size_t>(1, size_ * 3 / 8) : 1;
    std::unique_lock lock(mutex_);
    tasks_.push(client, {client, weight, std::move(task)});
    lock.unlock();
    changed_.notify_one();
  }

 private:
  struct Task {
    std::string client;
    std::size_t weight;
    std::function<void()> run;
  };

  bool may_start(const Task& task) const {
    std::size_t all = 0;
    std::size_t own = 0;
    for (const Task* each : running_) {
      all += each->weight;
      if (each->client == task.client) own += each->weight;
    }
    return own == 0 ? all < size_ : own + all + 2 * task.weight <= size_;
  }

  void work(const std::stop_token& stop) {
    const auto fits = [this](const Task& task) { return may_start(task); };
    std::optional<Task> task;
    std::unique_lock lock(mutex_);
    while (changed_.wait(lock, stop, [&] { return (task = tasks_.pop(fits)).has_value(); })) {
      running_.push_back(&*task);
      // The end of one task can make room for two: its own client's next, and another's.
      if (!tasks_.empty()) changed_.notify_one();
      lock.unlock();
      std::exchange(task->run, nullptr)();
      lock.lock();
      std::erase(running_, &*task);
    }
  }

  const std::size_t size_;
  std::mutex mutex_;
  std::condition_variable_any changed_;
  FairQueue<Task> tasks_;
  std::vector<const Task*> running_;
  std::vector<std::jthread> threads_;
};

}  // namespace edgelink
