#include "create-service/links/log/link_outbox.hpp"

#include <chrono>
#include <thread>

#include "create-service/base/metrics.hpp"
#include "create-service/base/problem.hpp"
#include "create-service/postgres/losses.hpp"

namespace edgelink {
namespace {

using OutboxIds = std::vector<std::int64_t>;

// Another writer's rows become readable a moment after its changes are in the outbox.
constexpr Duration kLongestWaitForRows{1000};
constexpr Duration kPauseForRows{10};

Gauge outbox_changes{"edgelink_outbox_changes",
                     "Changes on a distributed database that cannot be logged yet, because their "
                     "worker is down or has not finished its commit."};

// Gives each change's id, whether all its rows can be read, and whether their workers answered.
constexpr const char* kAreRowsReadable = R"(
WITH named AS (
  SELECT id, domain, one_code, revision, row_number() OVER () AS place
  FROM link_outbox, string_to_table(code, ' ') AS one_code
  WHERE id = ANY ($1::bigint[]) AND one_code <> '')
SELECT id, bool_and((found.revision >= named.revision) IS TRUE), bool_and(is_unreachable IS NOT TRUE)
FROM named LEFT JOIN find_edge_links(ARRAY(SELECT domain FROM named ORDER BY place),
                                       ARRAY(SELECT one_code FROM named ORDER BY place)) AS found
USING (place) GROUP BY id)";

// Citus finishes an interrupted commit within a minute of reaching the worker. So a row that an
// answering worker lacks for an hour of the job's rounds was lost, and would be waited for for
// ever.
constexpr const char* kCountMisses = R"(
WITH missed AS (
  UPDATE link_outbox SET misses = misses + 1 WHERE id = ANY (ARRAY(
    SELECT id FROM link_outbox WHERE id = ANY ($1::bigint[]) FOR UPDATE SKIP LOCKED))
  RETURNING id, misses)
SELECT id FROM missed WHERE misses > 3600)";

// A transaction of its own, so that the log is never locked while a worker is being waited for.
// Whoever comes second to a change waits until the first has logged it.
constexpr const char* kMoveToLog = R"(
WITH relayed AS (
  DELETE FROM link_outbox WHERE id = ANY (ARRAY(
    SELECT id FROM link_outbox WHERE id = ANY ($1::bigint[]) ORDER BY id FOR UPDATE))
  RETURNING *)
SELECT log_link_changes(coalesce(array_agg(kind), '{}'), array_agg(domain), array_agg(code))
FROM relayed)";

OutboxIds ids_in(const Result& rows) {
  OutboxIds ids;
  for (const Row row : rows) {
    ids.push_back(row.integer(0));
  }
  return ids;
}

struct Unrelayed {
  OutboxIds all;
  OutboxIds missing;  // those whose workers answered
};

Unrelayed relay_readable(Connection& connection, const OutboxIds& ids) {
  OutboxIds readable;
  Unrelayed left;
  if (ids.empty()) return left;
  const Result rows =
      connection.batch({{"SELECT set_config('jit', 'off', true)"}, {kAreRowsReadable, {ids}}})[1];
  for (const Row row : rows) {
    (row.boolean(1) ? readable : left.all).push_back(row.integer(0));
    if (!row.boolean(1) && row.boolean(2)) left.missing.push_back(row.integer(0));
  }
  if (!readable.empty()) connection.query(kMoveToLog, {readable});
  return left;
}

void relay_where(Connection& connection, const std::string& condition, const Params& params) try {
  const auto deadline = std::chrono::steady_clock::now() + kLongestWaitForRows;
  OutboxIds waiting =
      ids_in(connection.query("SELECT id FROM link_outbox WHERE " + condition, params));
  while (!(waiting = relay_readable(connection, waiting).all).empty()) {
    if (std::chrono::steady_clock::now() >= deadline) {
      throw Unavailable(
          "a Citus worker has not confirmed a change, which takes effect when it does");
    }
    std::this_thread::sleep_for(kPauseForRows);
  }
} catch (const SqlError& error) {
  // Callers take a SqlError to mean that nothing was written, and may write again.
  throw Unavailable(error.what());
}

// Returns how many changes it gave up on. They are logged all the same, which harms nothing.
std::int64_t relay_what_was_left(Connection connection) {
  const Unrelayed left =
      relay_readable(connection, ids_in(connection.query("SELECT id FROM link_outbox")));
  outbox_changes.set(static_cast<double>(left.all.size()));
  if (left.missing.empty()) return 0;
  const OutboxIds lost = ids_in(connection.query(kCountMisses, {left.missing}));
  if (!lost.empty()) connection.query(kMoveToLog, {lost});
  return std::ssize(lost);
}

}  // namespace

void relay_changes(Connection& connection, const std::vector<std::string_view>& codes) {
  relay_where(connection, "code = ANY ($1::text[])", {codes});
}

void relay_all_changes(Database& database) {
  Connection connection = database.connection();
  relay_where(connection, "true", {});
}

Job outbox_job(Database& database) {
  return {"outbox", std::chrono::seconds(1), [&database](const std::stop_token& /*stop*/) {
            const std::int64_t lost = relay_what_was_left(database.connection());
            if (lost > 0) report_loss(database, Loss::kWorkerCommits, "Citus", lost);
          }};
}

std::int64_t overdue_changes(Connection& connection) {
  return connection
      .query("SELECT count(*) FROM link_outbox WHERE queued_at < now() - interval '1 minute'")[0]
      .integer(0);
}

}  // namespace edgelink
