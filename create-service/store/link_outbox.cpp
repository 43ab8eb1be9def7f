#include "create-service/store/link_outbox.hpp"

#include <chrono>
#include <thread>

#include "create-service/base/metrics.hpp"
#include "create-service/base/problem.hpp"

namespace edgelink {
namespace {

using OutboxIds = std::vector<std::int64_t>;

// Another writer's rows become readable a moment after its changes are in the outbox.
constexpr Duration kLongestWaitForRows{1000};
constexpr Duration kPauseForRows{10};

Gauge outbox_changes{"edgelink_outbox_changes",
                     "Changes on a distributed database that cannot be logged yet, because their "
                     "worker is down or has not finished its commit."};

// Citus finishes an interrupted commit within minutes of reaching the worker. A row that is still
// missing after an hour was lost with that worker, and its change would otherwise wait for ever.
constexpr const char* kAreRowsReadable = R"(
WITH named AS (
  SELECT id, domain, one_code, revision, queued_at, row_number() OVER () AS place
  FROM link_outbox, string_to_table(code, ' ') AS one_code
  WHERE id = ANY ($1::bigint[]) AND one_code <> '')
SELECT id, bool_and((found.revision >= named.revision OR is_unreachable IS NOT TRUE
                     AND queued_at < (SELECT trusted_now()) - interval '1 hour') IS TRUE)
FROM named LEFT JOIN find_link_records(ARRAY(SELECT domain FROM named ORDER BY place),
                                       ARRAY(SELECT one_code FROM named ORDER BY place)) AS found
USING (place) GROUP BY id)";

// A transaction of its own, so that the log is never locked while a worker is being waited for.
// Whoever comes second to a change waits until the first has logged it.
constexpr const char* kMoveToLog = R"(
WITH relayed AS (
  DELETE FROM link_outbox WHERE id = ANY (ARRAY(
    SELECT id FROM link_outbox WHERE id = ANY ($1::bigint[]) ORDER BY id FOR UPDATE))
  RETURNING *)
SELECT log_link_changes(coalesce(array_agg(kind), '{}'), array_agg(domain), array_agg(code))
FROM relayed)";

OutboxIds waiting_changes(Connection& connection,
                          const std::optional<std::vector<std::string_view>>& codes) {
  OutboxIds ids;
  for (const Row row : connection.query(
           "SELECT id FROM link_outbox WHERE $1::text[] IS NULL OR code = ANY ($1)", {codes})) {
    ids.push_back(row.integer(0));
  }
  return ids;
}

// Returns those that must go on waiting.
OutboxIds relay_readable(Connection& connection, const OutboxIds& ids) {
  OutboxIds readable;
  OutboxIds waiting;
  if (ids.empty()) return waiting;
  const Result rows =
      connection.batch({{"SELECT set_config('jit', 'off', true)"}, {kAreRowsReadable, {ids}}})[1];
  for (const Row row : rows) {
    (row.boolean(1) ? readable : waiting).push_back(row.integer(0));
  }
  if (!readable.empty()) connection.query(kMoveToLog, {readable});
  return waiting;
}

}  // namespace

void relay_changes(Connection& connection,
                   const std::optional<std::vector<std::string_view>>& codes) try {
  const auto deadline = std::chrono::steady_clock::now() + kLongestWaitForRows;
  OutboxIds waiting = relay_readable(connection, waiting_changes(connection, codes));
  while (!waiting.empty()) {
    if (std::chrono::steady_clock::now() >= deadline) {
      throw Unavailable(
          "a Citus worker has not confirmed a change, which takes effect when it does");
    }
    std::this_thread::sleep_for(kPauseForRows);
    waiting = relay_readable(connection, waiting);
  }
} catch (const SqlError& error) {
  // Callers take a SqlError to mean that nothing was written, and may write again.
  throw Unavailable(error.what());
}

Job outbox_job(Database& database) {
  return {"outbox", std::chrono::seconds(1), [&database](const std::stop_token& /*stop*/) {
            Connection connection = database.connection();
            const OutboxIds waiting =
                relay_readable(connection, waiting_changes(connection, std::nullopt));
            outbox_changes.set(static_cast<double>(waiting.size()));
          }};
}

std::int64_t overdue_changes(Connection& connection) {
  return connection
      .query("SELECT count(*) FROM link_outbox WHERE queued_at < now() - interval '1 minute'")[0]
      .integer(0);
}

}  // namespace edgelink
