#include "create-service/links/find/link_counts.hpp"

#include <fmt/format.h>

#include <chrono>

#include "create-service/base/stop.hpp"
#include "create-service/postgres/distribution.hpp"

namespace edgelink {
namespace {

constexpr const char* kFindInexact =
    "SELECT FROM link_counts WHERE NOT is_merged AND (owner IS NULL OR tag IS NULL) LIMIT 1";

const std::string kInsertCounts = R"(
INSERT INTO link_counts (owner, domain, tag, links, is_merged)
SELECT owner, domain, tag, count(*), true FROM links, unnest(array_append(tags, '')) AS tag
WHERE deleted_at IS NULL GROUP BY owner, domain, tag)";

// One statement has one snapshot. So the rows that it deletes stand for the very links that it
// counts, and a write that commits meanwhile keeps its own row.
const std::string kCountAfresh = "WITH replaced AS (DELETE FROM link_counts)" + kInsertCounts;

// Without triggers the sums are soon out of date, so the row that says so stays.
const std::string kCountShards = "DELETE FROM link_counts WHERE owner IS NOT NULL;" + kInsertCounts;

// A tag that no link has any more must leave the table, since its last link may have been erased.
constexpr const char* kMergeCounts = R"(
WITH merged AS (
  DELETE FROM link_counts WHERE (owner, domain, tag) IN (
    SELECT owner, domain, tag FROM link_counts WHERE NOT is_merged)
  RETURNING *)
INSERT INTO link_counts (owner, domain, tag, links, is_merged)
SELECT owner, domain, tag, sum(links), true FROM merged
GROUP BY owner, domain, tag HAVING sum(links) <> 0)";

// Counting shards reads every link, so a pause this many times as long follows it.
constexpr int kPausePerCountingTime = 100;

// Returns whether it counted shards. Two counts at once would both be kept, so a lease won't do.
bool maintain_counts(Database& database) {
  Connection connection = database.connection();
  Transaction transaction(connection);
  if (!connection.query("SELECT pg_try_advisory_xact_lock(hashtext('edgelink link counts'))")[0]
           .boolean(0)) {
    return false;
  }
  const bool has_shards = is_distributed(connection);
  if (connection.query(kFindInexact).empty()) {
    connection.batch({steer_planner(Plan::kIndexProbes), {kMergeCounts}});
  } else {
    connection.set_timeout(std::chrono::hours(24));
    connection.run_script(has_shards ? kCountShards : kCountAfresh);
  }
  transaction.commit();
  return has_shards;
}

// The rows of `link_counts` that stand for the filter's links, if it has such rows.
std::optional<std::string> stored_counts(Database& database, const LinkFilter& filter,
                                         Binder& bind) {
  LinkFilter stored{.owner = filter.owner, .domains = filter.domains, .without_deleted = true};
  if (filter != stored || !database.query(kFindInexact).empty()) return std::nullopt;
  stored.without_deleted = false;
  return "link_counts WHERE " + filter_sql(stored, bind);
}

}  // namespace

std::int64_t count_links(Database& database, const LinkFilter& filter) {
  LinkFilter others = filter;
  std::string tag;
  if (filter.with_tags.tags.size() == 1 && !filter.with_tags.tags[0].empty())
    tag = std::exchange(others.with_tags, {}).tags[0];
  Binder bind;
  const auto stored = stored_counts(database, others, bind);
  const std::string sql =
      stored ? "SELECT coalesce(sum(links), 0) FROM " + *stored + " AND tag = " + bind(tag)
             : "SELECT count(*) FROM links WHERE " + filter_sql(filter, bind);
  return run_search(database, sql, bind.params)[0].integer(0);
}

std::string tag_counts_sql(Database& database, const LinkFilter& filter, Binder& bind) {
  const std::string counted =
      "SELECT tag, count(*) AS links FROM links, unnest(tags) AS tag WHERE tags IS NOT NULL AND " +
      filter_sql(filter, bind);
  LinkFilter undeleted = filter;
  undeleted.without_deleted = true;
  const auto stored = stored_counts(database, undeleted, bind);
  if (!stored) return "(" + counted + " GROUP BY tag)";
  // The stored counts leave out deleted links. Those are disabled, and so have an index.
  return fmt::format(R"(({} AND disabled_at IS NOT NULL AND deleted_at IS NOT NULL GROUP BY tag
                         UNION ALL SELECT tag, links FROM {} AND tag <> ''))",
                     counted, *stored);
}

std::vector<std::string> link_owners(Database& database,
                                     const std::optional<std::vector<std::string>>& domains,
                                     const std::string& after, std::int64_t limit) {
  return database
      .query(R"(
      SELECT ARRAY(SELECT owner FROM link_counts
                   WHERE (tag = '' OR tag IS NULL) AND owner > $2
                     AND ($1::text[] IS NULL OR domain = ANY ($1))
                   GROUP BY owner HAVING sum(links) > 0
                   UNION SELECT owner FROM api_keys
                   WHERE owner > $2 AND $1 IS NULL AND revoked_at IS NULL
                   ORDER BY owner LIMIT $3))",
             {domains, after, limit})[0]
      .text_list(0);
}

Job link_counts_job(Database& database) {
  return {"link_counts", std::chrono::seconds(2), [&database](const std::stop_token& stop) {
            const auto began = std::chrono::steady_clock::now();
            if (!maintain_counts(database)) return;
            const auto took = std::chrono::steady_clock::now() - began;
            pause_for(kPausePerCountingTime * std::chrono::floor<Duration>(took), stop);
          }};
}

}  // namespace edgelink
