#include "create-service/links/create_queue.hpp"

#include <utility>

namespace edgelink {
namespace {

// Commits take turns at the log's head, so one group can insert while another commits, and no more.
constexpr int kWriters = 2;
constexpr std::size_t kMaxWaitingBytes = 64 << 20;
// How long a group waits for a code or key that another transaction, such as an import, holds.
constexpr Duration kGroupLockTimeout{100};

}  // namespace

CreateQueue::CreateQueue(LinkCreator& creator, Duration longest_wait)
    : creator_(creator), longest_wait_(longest_wait) {
  for (int i = 0; i < kWriters; ++i) {
    writers_.emplace_back([this](const std::stop_token& stop) {
      while (!stop.stop_requested()) {
        write(next_group(stop));
      }
    });
  }
}

void CreateQueue::submit(QueuedCreate create) {
  {
    const std::lock_guard lock(mutex_);
    if (waiting_bytes_ + create.bytes > kMaxWaitingBytes) {
      throw Unavailable("too many creates are waiting for PostgreSQL");
    }
    waiting_bytes_ += create.bytes;
    create.deadline = std::chrono::steady_clock::now() + longest_wait_;
    waiting_.push_back(std::move(create));
  }
  arrived_.notify_one();
}

std::vector<QueuedCreate> CreateQueue::next_group(const std::stop_token& stop) {
  std::unique_lock lock(mutex_);
  arrived_.wait(lock, stop, [this] { return !waiting_.empty(); });
  std::vector<QueuedCreate> group;
  for (std::size_t links = 0; !waiting_.empty(); waiting_.pop_front()) {
    links += waiting_.front().batch.links.size();
    if (links > kMaxBatchLinks) break;
    waiting_bytes_ -= waiting_.front().bytes;
    group.push_back(std::move(waiting_.front()));
  }
  return group;
}

void CreateQueue::write(std::span<const QueuedCreate> group) {
  const auto now = std::chrono::steady_clock::now();
  for (; !group.empty() && group.front().deadline < now; group = group.subspan(1)) {
    group.front().on_failure(std::make_exception_ptr(Unavailable("a create waited too long")));
  }
  if (group.empty()) return;
  try {
    std::vector<CreateBatch> batches;
    for (const QueuedCreate& create : group) {
      batches.push_back(create.batch);
    }
    batches = creator_.write_group(std::move(batches), kGroupLockTimeout);
    for (std::size_t i = 0; i < group.size(); ++i) {
      group[i].on_written(batches[i]);
    }
  } catch (const SqlError&) {
    if (group.size() == 1) {
      return group[0].on_blocked([&creator = creator_, create = group[0]] {
        create.on_written(creator.write(create.batch));
      });
    }
    // One batch fails its whole group. Halving finds it, and lets its neighbours through.
    write(group.first(group.size() / 2));
    write(group.subspan(group.size() / 2));
  } catch (...) {
    for (const QueuedCreate& create : group) {
      create.on_failure(std::current_exception());
    }
  }
}

}  // namespace edgelink
