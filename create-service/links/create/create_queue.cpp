#include "create-service/links/create/create_queue.hpp"

#include <algorithm>
#include <new>
#include <utility>

#include "create-service/base/stop.hpp"

namespace edgelink {
namespace {

// Commits take turns at the log's head, so one group can insert while another commits, and no more.
constexpr int kWriters = 2;
// Every create in a group waits for the whole of it to be written.
constexpr std::size_t kMaxGroupBytes = 2 << 20;
// How long a group waits for a code or key that another transaction, such as an import, holds.
constexpr Duration kGroupLockTimeout{100};
// How long creates may wait for company while another group is being written.
constexpr Duration kLongestGathering{4};

}  // namespace

CreateQueue::CreateQueue(LinkCreator& creator, Duration longest_wait)
    : creator_(creator), longest_wait_(longest_wait) {
  for (int i = 0; i < kWriters; ++i) {
    writers_.emplace_back([this](const std::stop_token& stop) { write_groups(stop); });
  }
}

void CreateQueue::write_groups(const std::stop_token& stop) {
  std::size_t writing = 0;
  while (!stop.stop_requested()) {
    try {
      write(next_group(writing, stop));
    } catch (const std::bad_alloc&) {
      // Whoever waits for a create that is dropped here is told when its callbacks are destroyed.
      pause_for(kGroupLockTimeout, stop);
    }
  }
}

void CreateQueue::submit(const std::string& client, QueuedCreate create) {
  const auto now = std::chrono::steady_clock::now();
  create.deadline = now + longest_wait_;
  std::unique_lock lock(mutex_);
  waiting_.push(client, std::move(create));
  const bool is_first = ++waiting_count_ == 1;
  if (is_first) gather_until_ = now + kLongestGathering;
  if (!is_first && !is_group_ready()) return;
  lock.unlock();
  arrived_.notify_one();
}

// A transaction costs PostgreSQL as much as some twenty links do, and one that begins while another
// is being written only waits for the log's lock. So it first gathers as many creates as that has.
bool CreateQueue::is_group_ready() const {
  return waiting_count_ > 0 &&
         (waiting_count_ >= writing_count_ || std::chrono::steady_clock::now() >= gather_until_);
}

std::vector<QueuedCreate> CreateQueue::next_group(std::size_t& writing,
                                                  const std::stop_token& stop) {
  std::vector<QueuedCreate> group;
  std::size_t links = 0;
  std::size_t bytes = 0;
  const auto fits = [&](const QueuedCreate& create) {
    return group.empty() || (links + create.batch.links.size() <= kMaxBatchLinks &&
                             bytes + create.bytes <= kMaxGroupBytes);
  };
  std::unique_lock lock(mutex_);
  writing_count_ -= std::exchange(writing, 0);
  while (arrived_.wait(lock, stop, [this] { return !waiting_.empty(); }) && !is_group_ready() &&
         !stop.stop_requested()) {
    const auto until = gather_until_;
    arrived_.wait_until(lock, stop, until, [this] { return is_group_ready(); });
  }
  while (auto create = waiting_.pop(fits)) {
    --waiting_count_;
    links += create->batch.links.size();
    bytes += create->bytes;
    group.push_back(std::move(*create));
  }
  writing = group.size();
  writing_count_ += writing;
  if (!waiting_.empty()) arrived_.notify_one();
  lock.unlock();
  // write() drops the overdue from the front.
  std::ranges::sort(group, {}, &QueuedCreate::deadline);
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
