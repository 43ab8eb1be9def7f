#include <libpq-fe.h>

#include "create-service/base/metrics.hpp"
#include "create-service/base/problem.hpp"
#include "create-service/base/settings.hpp"
#include "create-service/postgres/postgres.hpp"

namespace edgelink {
namespace {

Counter postgres_failures{"edgelink_service_postgres_failures_total",
                          "Connections to PostgreSQL that failed, broke or timed out."};
Gauge postgres_in_use{"edgelink_service_postgres_connections_in_use",
                      "Pooled connections to PostgreSQL that are in use."};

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

Database::Database(const Settings& settings)
    : conninfo_(checked_conninfo(settings)),
      timeout_(settings.duration("postgres_timeout")),
      size_(static_cast<int>(settings.integer("postgres_connections"))) {
  // Destructors give connections back, and must not run out of memory.
  idle_.reserve(static_cast<std::size_t>(size_) + kMaxExemptThreads);
}

void Database::exempt_this_thread() {
  is_exempt_thread = true;
}

Connection Database::connection() {
  const auto deadline = Clock::now() + timeout_;
  std::unique_lock lock(mutex_);
  while (!interrupted_) {
    const bool has_room = in_use_ < size_ || is_exempt_thread;
    if (has_room && !idle_.empty()) {
      Connection idle = std::move(idle_.back());
      idle_.pop_back();
      if (!idle.is_reusable()) continue;
      postgres_in_use.set(++in_use_);
      idle.timeout_ = timeout_;
      idle.lender_ = this;
      return idle;
    }
    if (has_room && !probe_started_) return connect(lock);

    const auto until =
        probe_started_ ? std::min(deadline, *probe_started_ + kPatienceWithProbe) : deadline;
    if (Clock::now() >= until)
      throw Unavailable(failure_.empty() ? "every connection to PostgreSQL is busy" : failure_);
    changed_.wait_until(lock, until);
  }
  throw Unavailable("the service is stopping");
}

Connection Database::connect(std::unique_lock<std::mutex>& lock) {
  const bool is_probe = !failure_.empty();
  if (is_probe) probe_started_ = Clock::now();
  postgres_in_use.set(++in_use_);
  lock.unlock();

  std::optional<Connection> made;
  std::string failure;
  try {
    made.emplace(conninfo_, timeout_, interrupted_);
  } catch (const std::exception& error) {
    failure = error.what();
  }

  lock.lock();
  if (is_probe) probe_started_.reset();
  changed_.notify_all();
  if (!made) {
    postgres_in_use.set(--in_use_);
    note_failure(failure);
    throw Unavailable(failure);
  }
  failure_.clear();
  made->lender_ = this;
  return std::move(*made);
}

void Database::take_back(Connection connection) {
  const bool is_reusable = connection.is_reusable();
  const std::lock_guard lock(mutex_);
  postgres_in_use.set(--in_use_);
  if (connection.has_failed_) {
    note_failure("PostgreSQL is unavailable: a connection broke or timed out");
    idle_.clear();  // they lead to the same server, and each would cost a caller a timeout
  } else if (is_reusable) {
    idle_.push_back(std::move(connection));
  }
  changed_.notify_one();
}

void Database::interrupt() {
  const std::lock_guard lock(mutex_);
  interrupted_ = true;
  changed_.notify_all();
}

void Database::note_failure(std::string cause) {
  postgres_failures.add();
  failure_ = std::move(cause);
}

}  // namespace edgelink
