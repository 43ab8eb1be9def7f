#include <fmt/format.h>

#include "create-service/links/log/write_probe.hpp"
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

}  // namespace edgelink
