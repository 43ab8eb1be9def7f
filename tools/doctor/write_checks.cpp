#include <fmt/format.h>

#include "create-service/links/log/link_outbox.hpp"
#include "create-service/links/log/write_probe.hpp"
#include "create-service/postgres/distribution.hpp"
#include "tools/doctor/checks.hpp"

namespace edgelink {

void examine_writes(Service& service, Findings& findings) {
  // The server takes the log's lock from any of our own clients within 2 s.
  constexpr Duration kPatience(2500);
  if (try_a_write(service.database(), kPatience)) return findings.ok("A write commits.");

  const std::vector<LockHolder> holders = holders_of_write_locks(service.database());
  for (const LockHolder& holder : holders) {
    const std::string lock =
        holder.table == "link_log_state" ? "the change log's lock" : "a lock on " + holder.table;
    if (holder.pid) {
      findings.fault(fmt::format("No create or takedown can commit: session {} ({}) holds {}.",
                                 *holder.pid, holder.description, lock),
                     fmt::format("Let it finish, or run in psql: SELECT pg_terminate_backend({});",
                                 *holder.pid));
    } else {
      findings.fault("No create or takedown can commit: a prepared transaction holds " + lock + ".",
                     "Find it in pg_prepared_xacts, and run COMMIT or ROLLBACK PREPARED.");
    }
  }
  if (holders.empty()) {
    findings.fault("A write waited over 2 s for a lock, which has been given up since.",
                   "Run doctor again. If it recurs, turn log_lock_waits on in postgresql.conf.");
  }
}

void examine_citus(Service& service, Findings& findings) {
  Connection connection = service.database().connection();
  if (!is_distributed(connection)) return;
  const std::vector<std::string> tables = undistributed_tables(connection);
  for (const CitusWorker& worker : citus_workers(connection)) {
    if (!worker.answers) {
      findings.fault(fmt::format("Worker {} does not answer, so the links of its {} shards get 503 "
                                 "unless they are cached.",
                                 worker.address, worker.shards),
                     "Start it, or promote its replica and call citus_update_node().");
    } else if (worker.shards == 0 && tables.empty()) {
      findings.advise("Worker " + worker.address + " holds no links.",
                      "Run `SELECT citus_rebalance_start()` on the coordinator.");
    } else {
      findings.ok(
          fmt::format("Worker {} answers, and has {} shards.", worker.address, worker.shards));
    }
  }
  if (!tables.empty()) {
    findings.fault(fmt::format("Not yet distributed: {}.", fmt::join(tables, ", ")),
                   "Run `edgelink migrate --distribute` again.");
  }
  if (const std::int64_t changes = overdue_changes(connection); changes > 0) {
    findings.fault(
        fmt::format("{} changes have waited in the outbox for over a minute, so edges have not "
                    "heard of them.",
                    changes),
        "Start `edgelink serve` and every worker. A superuser can finish interrupted commits at "
        "once, with `SELECT recover_prepared_transactions()`.");
  }
}

}  // namespace edgelink
