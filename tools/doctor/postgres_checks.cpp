#include <fmt/format.h>

#include "create-service/base/embedded.hpp"
#include "create-service/links/log/change_log.hpp"
#include "create-service/links/log/write_probe.hpp"
#include "create-service/postgres/distribution.hpp"
#include "create-service/postgres/schema.hpp"
#include "tools/doctor/checks.hpp"

namespace edgelink {
namespace {

constexpr std::chrono::seconds kWorstDatabaseClock(2);
constexpr const char* kEdgeRoleFix =
    "Run `edgelink migrate --edge-role NAME`, and give edgelink_postgres that user.";

constexpr const char* kServerFacts = R"(
  SELECT split_part(current_setting('server_version'), ' ', 1) AS version,
         current_setting('fsync') AS fsync, current_setting('synchronous_commit') AS commits,
         current_setting('server_encoding') AS encoding, clock_timestamp() AS now,
         coalesce(inet_client_addr() <> inet_server_addr(), false) AS is_remote,
         (SELECT sum(numbackends) FROM pg_stat_database) AS connections,
         current_setting('max_connections')::int
           - current_setting('superuser_reserved_connections')::int AS most_connections)";

constexpr const char* kTablesOutOfReach = R"(
  SELECT string_agg(relname, ', ' ORDER BY relname), current_user FROM pg_class
  WHERE relnamespace = current_schema()::regnamespace AND relname = ANY ($1::name[])
    AND relkind IN ('r', 'p') AND relname !~ '^schema_migration'
    AND EXISTS (SELECT FROM unnest('{SELECT,INSERT,UPDATE,DELETE}'::text[]) AS needed
                WHERE NOT has_table_privilege(oid, needed)))";

// Roles that were granted a way to change our tables, apart from this one and the tables' owner.
constexpr const char* kOtherWriters = R"(
  SELECT DISTINCT CASE WHEN grantee = 0 THEN 'PUBLIC' ELSE grantee::regrole::text END
  FROM pg_class, aclexplode(relacl)
  WHERE relnamespace = current_schema()::regnamespace AND relname = ANY ($1::name[])
    AND relkind <> 'S' AND privilege_type IN ('INSERT', 'UPDATE', 'DELETE', 'TRUNCATE')
    AND grantee <> relowner AND grantee NOT IN (
      SELECT usesysid FROM pg_stat_activity WHERE application_name = 'edgelink')
  ORDER BY 1)";

constexpr const char* kLoginRoles = R"(
  SELECT rolname, rolname = current_user AND rolsuper AS is_our_superuser,
         has_table_privilege(oid, 'link_records_v2', 'SELECT')
           AND has_table_privilege(oid, 'link_domains', 'SELECT')
           AND has_table_privilege(oid, 'link_changes', 'SELECT')
           AND has_table_privilege(oid, 'link_log_head', 'SELECT') AS reads,
         has_table_privilege(oid, 'links', 'INSERT, UPDATE, DELETE') AS writes,
         oid IN (SELECT usesysid FROM pg_stat_activity
                 WHERE application_name = 'edgelink-edge' AND datname = current_database()) AS is_edge
  FROM pg_roles WHERE rolcanlogin ORDER BY rolname)";

// Without pg_read_all_stats, a role sees that replicas exist but not their state.
constexpr const char* kReplicationFacts = R"(
  SELECT current_setting('synchronous_standby_names') AS names,
         current_setting('synchronous_commit') AS commits,
         count(*) AS replicas, count(sync_state) AS visible,
         count(*) FILTER (WHERE sync_state IN ('sync', 'quorum')) AS synchronous,
         coalesce(substring(current_setting('synchronous_standby_names')
                            FROM '(\d+)\s*\(')::bigint, 1) AS wanted
  FROM pg_stat_replication)";

void examine_schema_parts(Connection& connection, Findings& findings) try {
  for (const MissingPart& part : find_schema_damage(connection)) {
    findings.fault(
        fmt::format("The {} is missing or unusable.", part.name),
        part.repair.empty()
            ? "Stop the service and restore a backup into an empty database. Or copy the "
              "definition from `pg_dump` of a newly migrated one."
            : fmt::format("Delete any rows that stand in its way, and run in psql: {};",
                          part.repair));
  }
} catch (const SqlError& error) {
  findings.advise(std::string("It is up to date, but its parts cannot be checked: ") + error.what(),
                  "Run doctor as the role that runs `edgelink migrate`.");
}

}  // namespace

void examine_postgres(Service& service, Findings& findings) {
  Connection connection = service.database().connection();
  const Time asked = current_time();
  const Result result = connection.query(kServerFacts);
  const Time answered = current_time();
  const Row server = result[0];
  findings.ok(fmt::format("The primary answers, and is version {}.", server.text("version")));

  // Neon makes commits durable on other machines, and not with fsync.
  if ((server.text("fsync") == "off" && !is_neon(connection)) || server.text("commits") == "off") {
    findings.fault("Commits do not wait for the disk, so a crash loses acknowledged links.",
                   "Set fsync = on and synchronous_commit = on in postgresql.conf.");
  }
  if (server.text("encoding") != "UTF8" && server.text("encoding") != "SQL_ASCII") {
    findings.fault(fmt::format("The database's encoding, {}, cannot hold every code and title.",
                               server.text("encoding")),
                   "Use a database made by `createdb --encoding UTF8 --template template0`.");
  }
  if (server.integer("connections") * 10 >= server.integer("most_connections") * 9) {
    findings.advise(fmt::format("{} of its {} connections are in use, so an edge may get none.",
                                server.integer("connections"), server.integer("most_connections")),
                    "Raise max_connections, put PgBouncer in front, or run fewer NGINX workers.");
  }
  if (server.boolean("is_remote") && !connection.uses_tls()) {
    findings.advise("The connection crosses a network without TLS.",
                    "Add sslmode=verify-full to the postgres setting and to edgelink_postgres.");
  }
  if (server.time("now") < asked - kWorstDatabaseClock ||
      server.time("now") > answered + kWorstDatabaseClock) {
    findings.advise("The primary's clock is more than 2 s from this machine's.",
                    "Run NTP on both: `timedatectl set-ntp true`.");
  }
}

void examine_schema(Service& service, Findings& findings) {
  Connection connection = service.database().connection();
  const SchemaState state = read_schema_state(connection);
  if (!state.pending.empty()) {
    findings.fault(fmt::format("Migration {} has not been applied.", state.pending[0].name),
                   "Run `edgelink migrate`.");
  } else if (state.is_newer) {
    findings.fault(fmt::format("It is newer than edgelink {} knows.", program_version()),
                   "Upgrade edgelink on this machine.");
  } else {
    examine_schema_parts(connection, findings);
  }
  findings.otherwise_ok("It is up to date, and has every table, column, key, index and function.");
}

// The migrations turn sampling off for every column that an erasure empties, but only a superuser
// can delete all the samples that were taken before.
void examine_samples(Service& service, Findings& findings) {
  const Result sampled = service.database().query(R"(
      SELECT string_agg(tablename || '.' || attname, ', ' ORDER BY tablename, attname)
      FROM pg_stats JOIN pg_attribute USING (attname)
      WHERE schemaname = current_schema() AND tablename = ANY ($1::name[]) AND attstattarget = 0
        AND attrelid = to_regclass(format('%I.%I', schemaname, tablename))
        AND num_nonnulls(most_common_vals, histogram_bounds, most_common_elems) > 0)",
                                                  {schema_relations()});
  if (sampled[0].is_null(0)) return;
  findings.fault(
      fmt::format("PostgreSQL keeps old samples of {}, which no erasure removes.",
                  sampled[0].text(0)),
      "A dump and restore drops them. Or run as a superuser, in psql: DELETE FROM pg_statistic "
      "USING pg_attribute WHERE starelid = attrelid AND staattnum = attnum AND attstattarget = 0;");
}

void examine_roles(Service& service, Findings& findings) {
  Connection connection = service.database().connection();
  const Params ours{schema_relations()};
  if (const Result barred = connection.query(kTablesOutOfReach, ours); !barred[0].is_null(0)) {
    findings.fault(
        fmt::format("Role {} cannot read and write {}.", barred[0].text(1), barred[0].text(0)),
        "Connect as the role that ran `edgelink migrate`, or grant this one SELECT, "
        "INSERT, UPDATE and DELETE on them.");
  }
  for (const Row writer : connection.query(kOtherWriters, ours)) {
    findings.fault(
        fmt::format("Role {} can write to edgelink's tables, and no service is connected as it.",
                    writer.text(0)),
        fmt::format("Unless a service is meant to use it: REVOKE ALL ON ALL TABLES IN SCHEMA "
                    "public FROM {};",
                    writer.text(0)));
  }
  std::string read_only_role;
  for (const Row role : connection.query(kLoginRoles)) {
    const std::string name(role.text("rolname"));
    if (role.boolean("is_our_superuser")) {
      findings.advise("The service connects as " + name + ", a superuser.",
                      "Use an ordinary role that owns the database.");
    }
    if (role.boolean("is_edge") && !role.boolean("reads")) {
      findings.fault("Edges connect as " + name + ", which cannot read the links and the log.",
                     kEdgeRoleFix);
    } else if (role.boolean("is_edge") && role.boolean("writes")) {
      findings.advise("Edges connect as " + name + ", which can change links.", kEdgeRoleFix);
    }
    if (role.boolean("reads") && !role.boolean("writes")) read_only_role = name;
  }
  if (read_only_role.empty())
    findings.advise("There is no read-only role for edges.", kEdgeRoleFix);
  findings.otherwise_ok("The service can write, and edges have the read-only role " +
                        read_only_role + ".");
}

void examine_replication(Service& service, Findings& findings) {
  const Result result = service.database().query(kReplicationFacts);
  const Row facts = result[0];
  const bool is_hidden = facts.integer("visible") < facts.integer("replicas");
  const std::int64_t available = facts.integer(is_hidden ? "replicas" : "synchronous");
  if (facts.text("names").empty() && facts.integer("replicas") == 0) {
    findings.advise(
        "There is no replica, so losing the primary loses every link since its last backup.",
        "Add a streaming replica, and name it in synchronous_standby_names.");
  } else if (facts.text("names").empty() || facts.text("commits") == "local" ||
             facts.text("commits") == "off") {
    findings.advise(
        "Replication is not synchronous, so a failover can lose acknowledged links, "
        "give their codes out again, and revive disabled links.",
        "Set synchronous_standby_names, such as 'ANY 1 (a, b)', and synchronous_commit = on.");
  } else if (available < facts.integer("wanted")) {
    findings.fault(
        fmt::format("Writes hang: synchronous_standby_names wants {} connected, and has {}.",
                    facts.integer("wanted"), available),
        "Start the replica, and check that its application_name is in that list.");
  } else if (is_hidden) {
    findings.advise("It is meant to be synchronous, but this role cannot see whether it is.",
                    "Grant it pg_read_all_stats.");
  }
  findings.otherwise_ok("It is synchronous, so a failover keeps every acknowledged write.");
}

void examine_writes(Service& service, Findings& findings) {
  // PostgreSQL ends any of our own sessions that idles for 2 s with the log's lock, so a longer
  // wait is for someone else.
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

void examine_citus(Service& service, Findings& findings) {
  Connection connection = service.database().connection();
  if (!is_distributed(connection)) return;
  const std::vector<std::string> tables = undistributed_tables(connection);
  for (const CitusWorker& worker : citus_workers(connection)) {
    if (!worker.answers) {
      findings.fault(fmt::format("Worker {} does not answer, so the links of its {} shards get 503 "
                                 "unless they are cached.",
                                 worker.address, worker.shards),
                     "Start it, or promote its replica and call citus_update_node().");
    } else if (worker.shards == 0 && tables.empty()) {
      findings.advise("Worker " + worker.address + " holds no links.",
                      "Run `SELECT citus_rebalance_start()` on the coordinator.");
    } else {
      findings.ok(
          fmt::format("Worker {} answers, and has {} shards.", worker.address, worker.shards));
    }
  }
  if (!tables.empty()) {
    findings.fault(fmt::format("Not yet distributed: {}.", fmt::join(tables, ", ")),
                   "Run `edgelink migrate --distribute` again.");
  }
  if (const std::int64_t changes = overdue_changes(connection); changes > 0) {
    findings.fault(
        fmt::format("{} changes have waited in the outbox for over a minute, so edges have not "
                    "heard of them.",
                    changes),
        "Start `edgelink serve` and every worker. A superuser can finish interrupted commits at "
        "once, with `SELECT recover_prepared_transactions()`.");
  }
}

}  // namespace edgelink
