#include "create-service/api/worker_pool.hpp"

#include <algorithm>
#include <optional>
#include <utility>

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

void WorkerPool::submit(const std::string& client, bool is_heavy, std::function<void()> task) {
  {
    const std::lock_guard lock(mutex_);
    tasks_.push(client,
                {client, is_heavy ? std::max<std::size_t>(1, size_ * 3 / 8) : 1, std::move(task)});
  }
  changed_.notify_one();
}

bool WorkerPool::may_start(const Task& task) const {
  std::size_t all = 0;
  std::size_t own = 0;
  for (const Task* each : running_) {
    all += each->weight;
    if (each->client == task.client) own += each->weight;
  }
  return own == 0 ? all < size_ : own + all + 2 * task.weight <= size_;
}

void WorkerPool::work(const std::stop_token& stop) {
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

}  // namespace edgelink
