#include "create-service/links/find/link_counts.hpp"

#include <chrono>

#include "create-service/base/stop.hpp"
#include "create-service/postgres/distribution.hpp"

namespace edgelink {
namespace {

// One statement has one snapshot. So the rows that it deletes stand for the very links that it
// counts, and a write that commits meanwhile keeps its own row.
constexpr const char* kCountAfresh = R"(
WITH replaced AS (DELETE FROM link_counts)
INSERT INTO link_counts
SELECT owner, domain, count(*) FROM links WHERE deleted_at IS NULL GROUP BY owner, domain)";

constexpr const char* kMergeCounts = R"(
WITH merged AS (
  DELETE FROM link_counts WHERE (owner, domain) IN (
    SELECT owner, domain FROM link_counts GROUP BY owner, domain HAVING count(*) > 1)
  RETURNING *)
INSERT INTO link_counts SELECT owner, domain, sum(links) FROM merged GROUP BY owner, domain)";

// Without triggers the sums are soon out of date, so the row that says so stays.
constexpr const char* kCountShards = R"(
DELETE FROM link_counts WHERE owner IS NOT NULL;
INSERT INTO link_counts
SELECT owner, domain, count(*) FROM links WHERE deleted_at IS NULL GROUP BY owner, domain)";

// Counting shards reads every link, so a pause this many times as long follows it.
constexpr int kPausePerCountingTime = 100;

// Returns whether it counted shards.
bool maintain_counts(Database& database) {
  Connection connection = database.connection();
  Transaction transaction(connection);
  if (!connection.query("SELECT pg_try_advisory_xact_lock(hashtext('edgelink link counts'))")[0]
           .boolean(0)) {
    return false;
  }
  const bool has_shards = is_distributed(connection);
  if (connection.query("SELECT FROM link_counts WHERE owner IS NULL").empty()) {
    connection.query(kMergeCounts);
  } else {
    connection.set_timeout(std::chrono::hours(24));
    connection.run_script(has_shards ? kCountShards : kCountAfresh);
  }
  transaction.commit();
  return has_shards;
}

}  // namespace

Job link_counts_job(Database& database) {
  return {"link_counts", std::chrono::seconds(10), [&database](const std::stop_token& stop) {
            const auto began = std::chrono::steady_clock::now();
            if (!maintain_counts(database)) return;
            const auto took = std::chrono::steady_clock::now() - began;
            pause_for(kPausePerCountingTime * std::chrono::floor<Duration>(took), stop);
          }};
}

}  // namespace edgelink
