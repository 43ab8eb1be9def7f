#pragma once

#include <chrono>
#include <cstdint>
#include <span>

#include "common/click_batch.hpp"
#include "create-service/postgres/postgres.hpp"
#include "create-service/postgres/sql_builder.hpp"

namespace edgelink {

// A transaction that changes counts, on a connection of its own.
class ClickTransaction {
 public:
  explicit ClickTransaction(Database& database)
      : connection(database.connection()),
        transaction_(connection, "BEGIN ISOLATION LEVEL READ COMMITTED") {
    connection.set_timeout(std::chrono::seconds(60));
    // A frozen instance must not keep its locks.
    connection.batch({{"SELECT set_config('idle_in_transaction_session_timeout', '10s', true)"},
                      steer_planner(Plan::kIndexProbes)});
  }

  // The row of click_progress.
  struct Progress {
    std::int64_t complete_through_ms = 0;
    std::int64_t ids_pruned_before_ms = 0;
    std::int64_t log_hits_pruned_before = 0;  // Unix time
    std::int64_t database_time_ms = 0;
  };

  // Whoever counts holds this lock. It guards the ids of batches and of logged hits, and the
  // groups' sums.
  Progress lock_progress() {
    const Result locked = connection.query(
        "SELECT complete_through_ms, ids_pruned_before_ms, log_hits_pruned_before, "
        "(extract(epoch FROM now()) * 1000)::bigint FROM click_progress FOR UPDATE");
    return {locked[0].integer(0), locked[0].integer(1), locked[0].integer(2), locked[0].integer(3)};
  }

  void commit() { transaction_.commit(); }

  Connection connection;

 private:
  Transaction transaction_;
};

struct AddedClicks {
  std::int64_t clicks = 0;
  std::int64_t bots = 0;
  std::int64_t for_unknown_links = 0;  // left out; clicks and bots alike

  void operator+=(const AddedClicks& more) {
    clicks += more.clicks;
    bots += more.bots;
    for_unknown_links += more.for_unknown_links;
  }
};

struct CountingOptions {
  std::int64_t after_ms = 0;  // every click of an edge before this time was counted earlier
  bool from_cdn_log = false;
  bool publishes = false;  // this process has Kafka's settings
};

// Adds the clicks to their links' totals and to their groups, and puts them in the journal and,
// for Kafka, in the outbox. It reorders the rows. The caller holds the lock on click_progress.
AddedClicks count_clicks(Connection& connection, std::span<ClickRow> rows,
                         const CountingOptions& options);

}  // namespace edgelink
