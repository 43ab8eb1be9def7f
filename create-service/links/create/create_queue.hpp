#pragma once

#include <span>
#include <thread>

#include "create-service/base/fair_queue.hpp"
#include "create-service/links/create/link_creator.hpp"

namespace edgelink {

struct QueuedCreate {
  CreateBatch batch;
  // Exactly one of these three is called, on the queue's thread, and must neither block nor throw.
  std::function<void(const CreateBatch& written)> on_written;
  std::function<void(const std::exception_ptr&)> on_failure;
  // The batch must wait for a lock, or is what fails its group. `write` tries it alone, and is for
  // a thread that may block.
  std::function<void(std::function<void()> write)> on_blocked;
  std::size_t bytes = 0;                           // roughly the memory that it holds
  std::chrono::steady_clock::time_point deadline;  // for its transaction to start
};

// Lets concurrent creates share a transaction: whatever arrives while one group is being written
// forms the next, so a lone create never waits for company. Clients take turns at filling a group.
class CreateQueue {
 public:
  CreateQueue(LinkCreator& creator, Duration longest_wait);

  // Never blocks. The queue needs no bound, since each create holds one of the server's
  // connections.
  void submit(const std::string& client, QueuedCreate create);

 private:
  void write_groups(const std::stop_token& stop);
  // `writing` is the size of the caller's last group, and becomes that of this one.
  std::vector<QueuedCreate> next_group(std::size_t& writing, const std::stop_token& stop);
  bool is_group_ready() const;
  void write(std::span<const QueuedCreate> group);

  LinkCreator& creator_;
  Duration longest_wait_;
  std::mutex mutex_;
  std::condition_variable_any arrived_;
  FairQueue<QueuedCreate> waiting_;
  std::size_t waiting_count_ = 0;
  std::size_t writing_count_ = 0;
  std::chrono::steady_clock::time_point gather_until_;
  std::vector<std::jthread> writers_;
};

}  // namespace edgelink
