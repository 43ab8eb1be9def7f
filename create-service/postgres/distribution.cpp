#include "create-service/postgres/distribution.hpp"

#include <array>
#include <stdexcept>

#include "create-service/base/embedded.hpp"
#include "create-service/postgres/schema.hpp"

namespace edgelink {
namespace {

// All are distributed by `code`, so that a link's rows are on one worker. The first decides where.
constexpr std::array<std::string_view, 5> kDistributedTables{
    "links", "link_history", "click_totals", "click_link_days", "click_link_hours"};

constexpr const char* kListWorkers = R"(
SELECT format('%s:%s', nodename, nodeport), citus_check_connection_to_node(nodename, nodeport),
       (SELECT count(*) FROM pg_dist_placement JOIN pg_dist_shard USING (shardid)
        WHERE groupid = node.groupid AND logicalrelid = to_regclass('links'))
FROM pg_dist_node AS node WHERE groupid <> 0 AND noderole = 'primary' AND isactive
ORDER BY nodeid)";

bool is_known_to_citus(Connection& connection, std::string_view table) {
  return !connection
              .query("SELECT FROM pg_dist_partition WHERE logicalrelid = to_regclass($1)", {table})
              .empty();
}

// A write that finds its table distributed began after this commit, and so uses the outbox.
void switch_commit_protocol(Connection& connection) {
  Transaction transaction(connection, kBeginSchemaChange);
  // A dump holds this table, but not what Citus knew of it.
  if (is_known_to_citus(connection, "two_phase_commit")) return;
  connection.run_script(
      "CALL lock_for_altering('links', "
      "'click_journal', 'click_log_hits', 'link_outbox', 'link_log_state')");
  adapt_schema_to_citus(connection);
  connection.run_script(R"(
      SET LOCAL citus.enable_ddl_propagation = on;
      SELECT citus_add_local_table_to_metadata('two_phase_commit');
      UPDATE link_log_state SET uses_outbox = true)");
  transaction.commit();
}

}  // namespace

bool is_distributed(Connection& connection) {
  return !connection.query("SELECT to_regclass('two_phase_commit')")[0].is_null(0);
}

void adapt_schema_to_citus(Connection& connection) {
  run_schema_script(connection, embedded_file("config/citus/functions.sql").value());
}

void require_citus_cluster(Connection& connection) {
  if (connection.query("SELECT FROM pg_extension WHERE extname = 'citus'").empty()) {
    throw std::runtime_error(
        "this database lacks the Citus extension: install it, add it to shared_preload_libraries, "
        "and run `CREATE EXTENSION citus` on the coordinator and on each worker");
  }
  if (!connection.query("SELECT groupid = 0 FROM pg_dist_local_group")[0].boolean(0)) {
    throw std::runtime_error("this server is a Citus worker: connect to the coordinator");
  }
  const std::vector<CitusWorker> workers = citus_workers(connection);
  if (workers.empty()) {
    throw std::runtime_error(
        "this Citus cluster has no workers: add each with `SELECT citus_add_node('HOST', PORT)`");
  }
  if (connection.query("SELECT FROM pg_dist_node WHERE groupid = 0").empty()) {
    throw std::runtime_error(
        "the workers do not know their coordinator: run `SELECT "
        "citus_set_coordinator_host('HOST', PORT)`");
  }
  for (const CitusWorker& worker : workers) {
    if (worker.answers) continue;
    throw std::runtime_error("the coordinator cannot connect to the Citus worker " +
                             worker.address + " as this role: start it, or check its pg_hba.conf");
  }
}

std::vector<std::string> undistributed_tables(Connection& connection) {
  return connection
      .query(R"(
      SELECT ARRAY(SELECT name FROM unnest($1::text[]) WITH ORDINALITY AS listed (name, place)
                   WHERE name::regclass NOT IN (SELECT logicalrelid FROM pg_dist_partition)
                      OR pg_relation_size(name::regclass) > 0
                   ORDER BY place))",
             {std::vector(kDistributedTables.begin(), kDistributedTables.end())})[0]
      .text_list(0);
}

void distribute(Connection& connection, const std::function<void(std::string_view)>& on_moved) {
  connection.set_timeout(kMigrationTimeout);
  switch_commit_protocol(connection);
  while (true) {
    // The list is read under the lock, since another run of this command may be ahead.
    Transaction transaction(connection, kBeginSchemaChange);
    const std::vector<std::string> tables = undistributed_tables(connection);
    if (tables.empty()) return;
    const std::string& table = tables.front();
    if (!is_known_to_citus(connection, table)) {
      connection.query("SELECT create_distributed_table($1::regclass, 'code', colocate_with => $2)",
                       {table, table == kDistributedTables[0] ? "none" : kDistributedTables[0]});
    } else {
      // Citus leaves the rows on the coordinator too, where an erasure would not reach them.
      connection.query("CALL lock_for_altering($1::regclass)", {table});
      connection.query("SELECT truncate_local_data_after_distributing_table($1::regclass)",
                       {table});
    }
    const bool is_moved = undistributed_tables(connection) != tables;
    transaction.commit();
    if (is_moved) on_moved(table);
  }
}

std::vector<CitusWorker> citus_workers(Connection& connection) {
  connection.set_timeout(std::chrono::minutes(2));
  std::vector<CitusWorker> workers;
  for (const Row row : connection.query(kListWorkers)) {
    workers.push_back({std::string(row.text(0)), row.boolean(1), row.integer(2)});
  }
  return workers;
}

}  // namespace edgelink
