#include "create-service/links/log/log_lock.hpp"

#include "create-service/base/log.hpp"

namespace edgelink {
namespace {

constexpr Duration kLockCheckInterval{150};
constexpr Duration kLongestHold{1600};

Counter ended_lock_holders{
    "edgelink_log_lock_holders_ended_total",
    "PostgreSQL sessions that were ended because they kept the change log's lock."};

// A row's xmax is the transaction that locked it last. Ending a session that waits for the disk or
// a replica would help nobody, and in the second case would show a commit that no replica has. Our
// own statements, migrations among them, end by themselves unless they wait for their client.
constexpr const char* kStalledLockHolder = R"(
SELECT pid, backend_xid::text, application_name FROM pg_stat_activity
WHERE backend_xid = (SELECT xmax FROM link_log_state WHERE only_row)
  AND CASE WHEN application_name = 'edgelink' THEN wait_event_type = 'Client'
           ELSE coalesce(wait_event_type, '') NOT IN ('IO', 'IPC', 'LWLock') END)";

constexpr const char* kEndLockHolder =
    "SELECT pg_terminate_backend(pid) FROM pg_stat_activity WHERE pid = $1 AND backend_xid::text = "
    "$2";

}  // namespace

Job log_lock_job(Database& database) {
  const auto check = [&database, holder = std::string(),
                      since =
                          std::chrono::steady_clock::time_point()](const std::stop_token&) mutable {
    const Result found = database.query(kStalledLockHolder);
    if (found.empty()) return;
    const auto now = std::chrono::steady_clock::now();
    if (std::exchange(holder, found[0].text(1)) != found[0].text(1)) since = now;
    if (now - since < kLongestHold ||
        database.query(kEndLockHolder, {found[0].text(0), holder}).empty())
      return;
    ended_lock_holders.add();
    log_warning("ended a session that kept the change log's lock",
                {{"pid", found[0].integer(0)}, {"application", found[0].text(2)}});
  };
  return {"log_lock", kLockCheckInterval, check};
}

}  // namespace edgelink
