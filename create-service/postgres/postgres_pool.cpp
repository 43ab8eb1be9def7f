#include "create-service/postgres/postgres_pool.hpp"

#include <utility>

#include "create-service/base/problem.hpp"
#include "create-service/postgres/postgres_socket.hpp"

namespace edgelink {
namespace {

constexpr Duration kPatienceWithProbe(500);
constexpr std::size_t kMaxExemptThreads = 16;

thread_local bool is_exempt_thread = false;

// libpq's own message is not passed on, because it quotes the string, password and all.
std::string checked_conninfo(const Settings& settings) {
  const std::string& conninfo = settings.text("postgres");
  PQconninfoOption* options = PQconninfoParse(conninfo.c_str(), nullptr);
  if (options == nullptr) {
    settings.refuse("postgres",
                    "must be a libpq connection string, such as \"host=db dbname=edgelink\" or "
                    "\"postgresql://db/edgelink\"");
  }
  PQconninfoFree(options);
  return conninfo;
}

}  // namespace

PostgresPool::PostgresPool(const Settings& settings)
    : conninfo_(checked_conninfo(settings)),
      timeout_(settings.duration("postgres_timeout")),
      size_(static_cast<int>(settings.integer("postgres_connections"))) {
  // Destructors give connections back, and must not run out of memory.
  idle_.reserve(static_cast<std::size_t>(size_) + kMaxExemptThreads);
}

PostgresPool::~PostgresPool() = default;

void PostgresPool::exempt_this_thread() {
  is_exempt_thread = true;
}

std::unique_ptr<PostgresSocket> PostgresPool::take() {
  const auto deadline = Clock::now() + timeout_;
  std::unique_lock lock(mutex_);
  while (!interrupted_) {
    const bool has_room = in_use_ < size_ || is_exempt_thread;
    if (has_room && !idle_.empty()) {
      std::unique_ptr<PostgresSocket> socket = std::move(idle_.back());
      idle_.pop_back();
      if (!socket->is_reusable()) continue;
      socket->set_timeout(timeout_);
      count_in_use(+1);
      return socket;
    }
    if (has_room && !probe_started_) return connect(lock);

    const auto until = probe_started_ ? *probe_started_ + kPatienceWithProbe : deadline;
    if (Clock::now() >= std::min(until, deadline)) {
      throw Unavailable(failure_.empty() ? "every connection to PostgreSQL is busy" : failure_);
    }
    changed_.wait_until(lock, std::min(until, deadline));
  }
  throw Unavailable("the service is stopping");
}

std::unique_ptr<PostgresSocket> PostgresPool::connect(std::unique_lock<std::mutex>& lock) {
  const bool is_probe = !failure_.empty();
  if (is_probe) probe_started_ = Clock::now();
  count_in_use(+1);
  lock.unlock();

  std::unique_ptr<PostgresSocket> socket;
  std::string failure;
  try {
    socket = std::make_unique<PostgresSocket>(conninfo_, timeout_, interrupted_);
  } catch (const std::exception& error) {
    failure = error.what();
  }

  lock.lock();
  if (is_probe) probe_started_.reset();
  changed_.notify_all();
  if (!socket) {
    count_in_use(-1);
    note_failure(failure);
    throw Unavailable(failure);
  }
  failure_.clear();
  return socket;
}

void PostgresPool::give_back(std::unique_ptr<PostgresSocket> socket) {
  const bool is_reusable = socket->is_reusable();
  const std::lock_guard lock(mutex_);
  count_in_use(-1);
  if (socket->has_failed()) {
    note_failure("PostgreSQL is unavailable: a connection broke or timed out");
    idle_.clear();  // they lead to the same server, and each would cost a caller a timeout
  } else if (is_reusable) {
    idle_.push_back(std::move(socket));
  }
  changed_.notify_one();
}

void PostgresPool::interrupt() {
  const std::lock_guard lock(mutex_);
  interrupted_ = true;
  changed_.notify_all();
}

void PostgresPool::count_in_use(int change) {
  in_use_ += change;
  postgres_in_use.set(in_use_);
}

void PostgresPool::note_failure(std::string cause) {
  postgres_failures.add();
  failure_ = std::move(cause);
}

}  // namespace edgelink
