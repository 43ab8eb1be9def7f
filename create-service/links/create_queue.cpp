#include "create-service/links/create_queue.hpp"

#include <utility>

#include "create-service/abuse/link_policy.hpp"
#include "create-service/base/service.hpp"
#include "create-service/links/code_generator.hpp"
#include "create-service/links/create_group.hpp"
#include "create-service/links/domains.hpp"

namespace edgelink {
namespace {

// Commits take turns at the log's head, so one group can insert while another commits, and no more.
constexpr int kWriters = 2;
constexpr std::size_t kMaxWaitingBytes = 64 << 20;
// How long a group waits for a code or key that another transaction, such as an import, holds.
constexpr Duration kGroupLockTimeout{100};

void send_answer(const QueuedCreate& create, Response response) {
  response.headers.insert(response.headers.end(), create.headers.begin(), create.headers.end());
  create.reply.send(std::move(response));
}

}  // namespace

CreateQueue::CreateQueue(Service& service)
    : service_(service), longest_wait_(service.settings().duration("postgres_timeout")) {
  // Built first, so that they outlive the writers.
  service.get<Database>();
  service.get<Domains>();
  service.get<LinkPolicy>();
  service.get<CodeGenerator>();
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
    links += waiting_.front().order.links.size();
    if (links > kMaxBatchLinks) break;
    waiting_bytes_ -= waiting_.front().bytes;
    group.push_back(std::move(waiting_.front()));
  }
  return group;
}

void CreateQueue::write(std::span<const QueuedCreate> group) {
  const auto now = std::chrono::steady_clock::now();
  for (; !group.empty() && group.front().deadline < now; group = group.subspan(1)) {
    group.front().reply.fail(std::make_exception_ptr(Unavailable("a create waited too long")));
  }
  if (group.empty()) return;
  try {
    std::vector<CreateOrder> orders;
    for (const QueuedCreate& create : group) {
      orders.push_back(create.order);
    }
    std::vector<Response> responses = write_orders(service_, std::move(orders), kGroupLockTimeout);
    for (std::size_t i = 0; i < group.size(); ++i) {
      send_answer(group[i], std::move(responses[i]));
    }
  } catch (const SqlError&) {
    // Halving finds the order at fault, and lets its neighbours through.
    if (group.size() == 1) return write_apart(group.front());
    write(group.first(group.size() / 2));
    write(group.subspan(group.size() / 2));
  } catch (...) {
    for (const QueuedCreate& create : group) {
      create.reply.fail(std::current_exception());
    }
  }
}

// On a worker, it can wait or fail without holding up the queue.
void CreateQueue::write_apart(const QueuedCreate& create) {
  create.reply.on_worker(
      [&service = service_, create] { send_answer(create, write_order(service, create.order)); });
}

}  // namespace edgelink
