#include "create-service/links/log/change_log.hpp"

#include <algorithm>
#include <array>

#include "create-service/links/log/link_outbox.hpp"

namespace edgelink {
namespace {

// Only a prefix goes: it ends before the first change that is young, is still to be purged, or is
// the newest. The head is locked last, as in every other write.
constexpr const char* kPruneLog = R"(
WITH oldest AS (
  SELECT seq, logged_at FROM link_changes
  WHERE seq > (SELECT pruned_through FROM link_log_head)
    AND (SELECT pg_try_advisory_xact_lock(hashtext('edgelink prune'), 0))
  ORDER BY seq LIMIT $1
), kept AS (
  SELECT least((SELECT min(seq) FROM oldest WHERE logged_at > trusted_now() - $2::interval),
               link_log_needed_after() + 1, seq) AS first_seq
  FROM link_log_head
), dropped AS (
  DELETE FROM link_changes
  WHERE seq = ANY (ARRAY(SELECT seq FROM oldest, kept WHERE seq < first_seq))
  RETURNING seq
), marked AS (
  UPDATE link_log_state
  SET pruned_through = greatest(pruned_through, (SELECT max(seq) FROM dropped))
  WHERE EXISTS (SELECT FROM dropped)
)
SELECT count(*) FROM dropped)";

constexpr const char* kTickIfIdle = R"(
SELECT log_link_changes('{tick}', '{""}', '{""}') FROM link_log_head AS head
WHERE $1 OR NOT EXISTS (SELECT FROM link_changes WHERE seq = head.seq
                        AND logged_at BETWEEN now() - interval '1 minute' AND now()))";

Params change_arrays(const std::vector<Change>& changes) {
  return {array_of(changes, [](const Change& change) { return kind_name(change.kind); }),
          array_of(changes, [](const Change& change) { return change.key.domain; }),
          array_of(changes, [](const Change& change) { return change.key.code; })};
}

void relay_changes_of(Connection& connection, const std::vector<LinkKey>& keys) {
  std::vector<std::string_view> codes(keys.size());
  std::ranges::transform(keys, codes.begin(), &LinkKey::code);
  relay_changes(connection, codes);
}

}  // namespace

std::string_view kind_name(ChangeKind kind) {
  constexpr std::array<std::string_view, 7> kNames{"create", "alias", "disable", "restore",
                                                   "import", "purge", "tick"};
  return kNames.at(static_cast<std::size_t>(kind));
}

Statement log_changes(const std::vector<Change>& changes) {
  return {"SELECT log_link_changes($1::link_change_kind[], $2::text[], $3::text[])",
          change_arrays(changes)};
}

void commit_and_log(PipelinedTransaction& transaction, const std::vector<Change>& changes,
                    Duration lock_timeout, std::vector<LinkKey> found) {
  const Params arrays = change_arrays(changes);
  transaction.defer({"SELECT require_domains($1::text[], $2::text[])",
                     {arrays[1], arrays[2]},
                     /*is_prepared=*/true});
  // A prepared statement keeps its parameters' types, and a restore makes the enum anew.
  const Result is_in_outbox = transaction.commit(
      {{"SELECT log_link_writes($1::text[]::link_change_kind[], $2::text[], $3::text[])", arrays,
        /*is_prepared=*/true}},
      lock_timeout);
  if (!is_in_outbox[0].boolean(0)) return;
  std::ranges::transform(changes, std::back_inserter(found), &Change::key);
  relay_changes_of(transaction.connection(), found);
}

std::vector<Result> write_and_log_history(Database& database, std::vector<Statement> statements,
                                          const std::vector<LinkKey>& keys) {
  statements.push_back({"SELECT log_link_history($1::text[], $2::text[])",
                        {array_of(keys, &LinkKey::domain), array_of(keys, &LinkKey::code)}});
  Connection connection = database.connection();
  std::vector<Result> results = connection.batch(statements);
  if (results.back()[0].boolean(0)) relay_changes_of(connection, keys);
  results.pop_back();
  return results;
}

void log_tick(Database& database, bool only_if_idle) {
  database.query(kTickIfIdle, {!only_if_idle});
}

std::int64_t prune_log(Database& database, std::int64_t limit, Duration age) {
  return database.query(kPruneLog, {limit, age})[0].integer(0);
}

}  // namespace edgelink
