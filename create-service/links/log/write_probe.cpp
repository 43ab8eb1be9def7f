#include "create-service/links/log/write_probe.hpp"

#include "create-service/links/log/change_log.hpp"

namespace edgelink {

bool try_a_write(Database& database, Duration patience) try {
  Connection connection = database.connection();
  connection.set_timeout(3 * patience);
  connection.batch({{"SELECT set_config('lock_timeout', $1, true)", {patience.count()}},
                    {"DELETE FROM links WHERE false", {}},
                    {"DELETE FROM link_history WHERE false", {}},
                    log_changes({{ChangeKind::kTick, {}}})});
  return true;
} catch (const SqlError& error) {
  constexpr const char* kLockNotAvailable = "55P03";
  if (error.state == kLockNotAvailable) return false;
  throw;
}

std::vector<LockHolder> holders_of_write_locks(Database& database) {
  // The log's lock is on a row. pg_locks does not list those, but it lists the weaker lock on the
  // table that goes with one. Statements are not shown, since they may hold secrets.
  const Result rows = database.query(R"(
      SELECT pid, concat_ws(', ', nullif(application_name, ''), 'role ' || usename,
                            'from ' || host(client_addr), state, 'waiting for ' || wait_event,
                            'since ' || date_trunc('second', xact_start)),
             min(relname::text)
      FROM pg_locks JOIN pg_class ON pg_class.oid = relation LEFT JOIN pg_stat_activity USING (pid)
      WHERE granted AND database = (SELECT oid FROM pg_database WHERE datname = current_database())
        AND coalesce(pg_blocking_pids(pid), '{}') = '{}'
        AND (relation = 'link_log_state'::regclass AND mode IN ('RowShareLock', 'RowExclusiveLock')
             OR relation = ANY ('{links,link_history,link_changes,link_log_state}'::regclass[])
                AND mode IN ('ShareLock', 'ShareRowExclusiveLock', 'ExclusiveLock',
                             'AccessExclusiveLock'))
      GROUP BY 1, 2 ORDER BY 1)");
  std::vector<LockHolder> holders;
  for (const Row row : rows) {
    holders.push_back(
        {row.optional_integer(0), std::string(row.text(1)), std::string(row.text(2))});
  }
  return holders;
}

}  // namespace edgelink
