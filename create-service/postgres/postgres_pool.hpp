#pragma once

#include <atomic>
#include <chrono>
#include <condition_variable>
#include <cstddef>
#include <memory>
#include <mutex>
#include <optional>
#include <string>
#include <vector>

#include "create-service/base/metrics.hpp"
#include "create-service/base/settings.hpp"

namespace edgelink {

class PostgresSocket;

inline Counter postgres_failures{"edgelink_service_postgres_failures_total",
                                 "Connections to PostgreSQL that failed, broke or timed out."};
inline Gauge postgres_in_use{"edgelink_service_postgres_connections_in_use",
                             "Pooled connections to PostgreSQL that are in use."};

// After a failure one caller at a time tries to connect, and the others wait only briefly for it.
// So a dead or frozen server costs callers little time, and a recovering one meets no stampede.
class PostgresPool {
 public:
  explicit PostgresPool(const Settings& settings);
  ~PostgresPool();

  // From now on this thread gets a connection even if others have all of `postgres_connections`.
  static void exempt_this_thread();

  std::unique_ptr<PostgresSocket> take();
  void give_back(std::unique_ptr<PostgresSocket> socket);
  void interrupt();

 private:
  using Clock = std::chrono::steady_clock;

  std::unique_ptr<PostgresSocket> connect(std::unique_lock<std::mutex>& lock);
  void count_in_use(int change);
  void note_failure(std::string cause);

  const std::string conninfo_;
  const Duration timeout_;
  const int size_;
  std::atomic<bool> interrupted_{false};

  std::mutex mutex_;
  std::condition_variable changed_;
  std::vector<std::unique_ptr<PostgresSocket>> idle_;
  int in_use_ = 0;
  std::string failure_;  // empty while the server is thought to be up
  std::optional<Clock::time_point> probe_started_;
};

}  // namespace edgelink
