#include "create-service/api/worker_pool.hpp"

#include <utility>

namespace edgelink {

WorkerPool::WorkerPool(int threads) {
  for (int i = 0; i < threads; ++i) {
    threads_.emplace_back([this](const std::stop_token& stop) {
      while (const std::function<void()> task = next_task(stop)) {
        task();
      }
    });
  }
}

void WorkerPool::submit(std::function<void()> task) {
  {
    const std::lock_guard lock(mutex_);
    tasks_.push_back(std::move(task));
  }
  queued_.notify_one();
}

std::size_t WorkerPool::waiting() {
  const std::lock_guard lock(mutex_);
  return tasks_.size();
}

std::function<void()> WorkerPool::next_task(const std::stop_token& stop) {
  std::unique_lock lock(mutex_);
  if (!queued_.wait(lock, stop, [this] { return !tasks_.empty(); })) return nullptr;
  std::function<void()> task = std::move(tasks_.front());
  tasks_.pop_front();
  return task;
}

}  // namespace edgelink
