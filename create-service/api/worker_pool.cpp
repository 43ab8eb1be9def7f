#include "create-service/api/worker_pool.hpp"

#include <algorithm>
#include <optional>
#include <utility>

#include "create-service/base/fair_shares.hpp"

namespace edgelink {

WorkerPool::WorkerPool(std::size_t threads, void (*on_start)()) : size_(threads) {
  running_.reserve(threads);
  for (std::size_t i = 0; i < threads; ++i) {
    threads_.emplace_back([this, on_start](const std::stop_token& stop) {
      if (on_start != nullptr) on_start();
      work(stop);
    });
  }
}

void WorkerPool::submit(const std::string& client, std::function<void()> task) {
  {
    const std::lock_guard lock(mutex_);
    tasks_.push(client, {client, std::move(task)});
  }
  changed_.notify_one();
}

std::size_t WorkerPool::waiting(const std::string& client) {
  const std::lock_guard lock(mutex_);
  return tasks_.waiting(client);
}

void WorkerPool::work(const std::stop_token& stop) {
  const auto may_start = [this](const std::string& client, const Task& /*task*/) {
    const auto held = std::ranges::count_if(running_, [&](auto* each) { return *each == client; });
    return fits_share(static_cast<std::size_t>(held), 1, size_ - running_.size());
  };
  std::optional<Task> task;
  std::unique_lock lock(mutex_);
  while (changed_.wait(lock, stop, [&] { return (task = tasks_.pop(may_start)).has_value(); })) {
    running_.push_back(&task->client);
    // The end of one task can make room for two: its own client's next, and another's.
    if (!tasks_.empty()) changed_.notify_one();
    lock.unlock();
    std::exchange(task->run, nullptr)();
    lock.lock();
    std::erase(running_, &task->client);
  }
}

}  // namespace edgelink
