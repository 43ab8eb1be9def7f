#pragma once

#include "create-service/base/metrics.hpp"
#include "create-service/postgres/lease.hpp"

namespace edgelink {

inline Counter log_gaps{"edgelink_log_gaps_total",
                        "Times that a consumer found the change log pruned past its cursor.",
                        {"consumer"}};

// How often a consumer with nothing to do looks at the log.
inline constexpr Duration kLogPollInterval{50};

// One consumer's durable place in the change log, as one thread of one instance sees it.
class LogCursor {
 public:
  LogCursor(Database& database, std::string consumer);

  const std::string& consumer() const { return consumer_; }

  // Does nothing if it is there already.
  void create() const;

  struct Lag {
    bool is_behind = false;
    std::int64_t head = 0;
    std::int64_t pruned_through = 0;
    double seconds = 0;  // the age of the oldest change that it has not passed
  };

  // Empty until it is created.
  std::optional<Lag> lag() const;

  // Takes or renews the lease and returns the position; empty if another instance holds it.
  std::optional<std::int64_t> claim() const;
  // Gives the lease back, and moves to `seq` if there is one.
  void release(std::optional<std::int64_t> seq = {}) const;

 private:
  Database& database_;
  std::string consumer_;
  Lease lease_;
};

}  // namespace edgelink
