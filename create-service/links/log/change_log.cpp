#include "create-service/links/log/change_log.hpp"

#include <algorithm>
#include <array>
#include <thread>

#include "create-service/base/metrics.hpp"
#include "create-service/base/problem.hpp"
#include "create-service/postgres/losses.hpp"
#include "create-service/postgres/sql_builder.hpp"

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

// Citus finishes an interrupted commit within a minute of reaching the worker. So if a worker that
// answers has lacked a row in 3,600 rounds of the job, which is an hour, the row is lost.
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
  const Result rows = connection.batch({steer_planner(Plan::kAny), {kAreRowsReadable, {ids}}})[1];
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

// Returns how many changes have lost their rows. Those are logged too, which harms nothing.
std::int64_t relay_what_was_left(Connection connection) {
  const Unrelayed left =
      relay_readable(connection, ids_in(connection.query("SELECT id FROM link_outbox")));
  outbox_changes.set(static_cast<double>(left.all.size()));
  if (left.missing.empty()) return 0;
  const OutboxIds lost = ids_in(connection.query(kCountMisses, {left.missing}));
  if (!lost.empty()) connection.query(kMoveToLog, {lost});
  return std::ssize(lost);
}

Params change_arrays(const std::vector<Change>& changes) {
  static constexpr std::array kNames{"create", "alias", "import", "purge", "tick"};
  return {array_of(changes,
                   [](const Change& each) { return kNames.at(static_cast<unsigned>(each.kind)); }),
          array_of(changes, [](const Change& each) { return each.key.domain; }),
          array_of(changes, [](const Change& each) { return each.key.code; })};
}

// With no inserts, these statements check and log nothing, and take no lock.
std::vector<Statement> log_inserts(const WrittenLinks& written) {
  const Params arrays = change_arrays(written.inserted);
  // A prepared statement keeps its parameters' types, and a restore makes the enum anew. So the
  // kinds are sent as text.
  return {{"SELECT require_domains($1::text[], $2::text[])",
           {arrays[1], arrays[2]},
           /*is_prepared=*/true},
          limit_lock_waits(written.log_lock_timeout),
          {"SELECT log_link_writes($1::text[]::link_change_kind[], $2::text[], $3::text[])", arrays,
           /*is_prepared=*/true}};
}

std::vector<Statement> log_history(const std::vector<LinkKey>& keys) {
  return {{"SELECT log_link_history($1::text[], $2::text[])",
           {array_of(keys, &LinkKey::domain), array_of(keys, &LinkKey::code)}}};
}

}  // namespace

Statement log_changes(const std::vector<Change>& changes) {
  return {"SELECT log_link_changes($1::link_change_kind[], $2::text[], $3::text[])",
          change_arrays(changes)};
}

std::vector<Result> commit_and_log(Transaction& transaction, const WrittenLinks& written) {
  std::vector<LinkKey> keys = written.changed;
  const std::vector<Statement> logging = keys.empty() ? log_inserts(written) : log_history(keys);
  std::vector<Result> results = transaction.commit(logging);
  // Either way, the last statement returns whether this database logs through the outbox.
  if (results.back()[0].boolean(0)) {
    std::ranges::copy(written.found, std::back_inserter(keys));
    std::ranges::transform(written.inserted, std::back_inserter(keys), &Change::key);
    relay_where(transaction.connection(), "code = ANY ($1::text[])",
                {array_of(keys, &LinkKey::code)});
  }
  results.erase(results.end() - std::ssize(logging), results.end());
  return results;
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
