#include "tests/harness/postgres.hpp"

#include <cstdlib>
#include <filesystem>

#include "tests/harness/postgres_template.hpp"
#include "tests/harness/text.hpp"
#include "tests/harness/wait.hpp"
#include "tools/process/host.hpp"

namespace edgelink::test {
namespace {

// mmap: a killed server then leaves nothing in /dev/shm outside its own directory.
constexpr std::string_view kPostgresSettings = R"(
listen_addresses = '127.0.0.1'
unix_socket_directories = ''
fsync = off
full_page_writes = off
autovacuum = off
jit = off
shared_buffers = 16MB
max_connections = 100
max_logical_replication_workers = 0
dynamic_shared_memory_type = mmap
wal_keep_size = 64MB
wal_retrieve_retry_interval = 100ms
log_checkpoints = off
timezone = 'UTC'
)";

template <typename Number>
std::string number_or_blank(const std::optional<Number>& number) {
  return number ? std::to_string(*number) : "";
}

// Moving a shard while it is written to takes logical replication. Few shards keep DDL quick.
constexpr std::string_view kCitusSettings = R"(
shared_preload_libraries = citus
citus.shard_count = 4
citus.recover_2pc_interval = 1s
citus.node_conninfo = 'sslmode=disable'
wal_level = logical
max_logical_replication_workers = 4
max_worker_processes = 16
max_connections = 200
)";

// Runs a write to the link that $1 and $2 name, and logs it once it has been committed.
std::int64_t write_and_log(Postgres& postgres, const std::string& kind, const std::string& write,
                           const Row& parameters) {
  if (postgres.sql(write + " RETURNING code", parameters).empty()) {
    throw std::runtime_error("no link was written by: " + write);
  }
  return postgres.number("SELECT log_link_changes('{" + kind + "}', ARRAY[$1], ARRAY[$2])",
                         {parameters[0], parameters[1]});
}

bool knows_setting(const std::string& name) {
  static const std::string kSettings =
      run_ok({find_postgres_program("postgres"), "--describe-config"});
  return contains(kSettings, name);
}

std::string template_for(const PostgresOptions& options) {
  if (!options.migrated) return "empty";
  return options.citus ? "distributed/coordinator" : "migrated";
}

}  // namespace

std::string conninfo_for(std::uint16_t port, const std::string& user) {
  return "host=127.0.0.1 port=" + std::to_string(port) + " dbname=edgelink user=" + user;
}

bool tests_run_on_citus() {
  return std::getenv("EDGELINK_TEST_CITUS") != nullptr;
}

bool has_citus() {
  const std::filesystem::path server =
      std::filesystem::canonical(find_postgres_program("postgres"));
  return std::filesystem::exists(server.parent_path() / "../lib/citus.so");
}

Postgres::Postgres(PostgresOptions options, const std::string& template_name)
    : options_(std::move(options)) {
  copy_postgres_template(directory().path("data"), template_name);
  configure();
  start();
}

Postgres::Postgres(const PostgresOptions& options) : Postgres(options, template_for(options)) {
  if (!options_.migrated) return;
  // Copies of the template must not pass for one database.
  sql("UPDATE link_log_state SET database_id = 1 + (random() * 1e15)::bigint");
  if (!options_.citus) return;
  std::string ports = std::to_string(port());
  for (const char* name : {"distributed/worker1", "distributed/worker2"}) {
    workers_.emplace_back(new Postgres({.citus = true}, name));
    ports += ", " + std::to_string(workers_.back()->port());
  }
  const std::string move_nodes =
      "UPDATE pg_dist_node SET isactive = true, nodeport = (ARRAY[" + ports + "])[groupid + 1]";
  for (const auto& worker : workers_) {
    worker->sql(move_nodes);
  }
  sql(move_nodes);
}

void Postgres::become_coordinator() {
  sql("CREATE EXTENSION IF NOT EXISTS citus");
  sql("SELECT citus_set_coordinator_host('127.0.0.1', $1)", {std::to_string(port())});
}

Postgres& Postgres::add_worker() {
  Postgres& worker = *workers_.emplace_back(new Postgres({.citus = true}, "empty"));
  worker.sql("CREATE EXTENSION citus");
  sql("SELECT citus_add_node('127.0.0.1', $1)", {std::to_string(worker.port())});
  return worker;
}

Postgres& Postgres::worker_of(const std::string& code) {
  return worker(
      number("SELECT groupid - 1 FROM pg_dist_placement "
             "WHERE shardid = get_shard_id_for_distribution_column('links', $1::text)",
             {code}));
}

Postgres::Postgres(Postgres& primary, const std::string& name) : options_(primary.options_) {
  run_ok({find_postgres_program("pg_basebackup"), "--pgdata", directory().path("data"), "--dbname",
          primary.conninfo() + " application_name=" + name, "--write-recovery-conf",
          "--checkpoint=fast", "--wal-method=fetch", "--no-sync", "--no-manifest"});
  configure();
  start();
  catch_up_with(primary);
}

// NOLINTNEXTLINE(bugprone-exception-escape): failing to stop a server should end the test
Postgres::~Postgres() {
  shut_down(SIGQUIT);  // unlike SIGKILL, it frees the server's System V segment
}

std::unique_ptr<Postgres> Postgres::make_replica(const std::string& name) {
  return std::unique_ptr<Postgres>(new Postgres(*this, name));
}

void Postgres::configure() {
  namespace fs = std::filesystem;
  std::string settings = std::string(kPostgresSettings) + "port = " + std::to_string(port()) + "\n";
  if (options_.citus) settings += kCitusSettings;
  if (options_.citus && knows_setting("output_plugin_libraries")) {
    settings += "output_plugin_libraries = 'pgoutput, citus'\n";
  }
  if (options_.tls) {
    directory().write("data/server.crt", read_file(options_.tls->cert_file));
    directory().write("data/ca.crt", read_file(options_.tls->ca_file));
    fs::permissions(directory().write("data/server.key", read_file(options_.tls->key_file)),
                    fs::perms::owner_read | fs::perms::owner_write);
    settings += "ssl = on\nssl_ca_file = 'ca.crt'\n";
  }
  directory().write("data/postgresql.conf", settings + options_.settings + "\n");
  directory().write("data/pg_hba.conf", options_.hba +
                                            "\nhost all all samehost trust"
                                            "\nhost replication all samehost trust\n");
  fs::permissions(directory().path("data"), fs::perms::owner_all);
  hand_over(directory().path(), unprivileged_account());
}

void Postgres::start() {
  session_.reset();
  const std::string status_file = directory().path("data/postmaster.pid");
  if (!running()) std::filesystem::remove(status_file);
  launch({find_postgres_program("postgres"), "-D", directory().path("data")},
         {.unprivileged = true}, [&] { return contains(read_file(status_file), "\nready"); });
}

void Postgres::stop() {
  session_.reset();
  shut_down(SIGINT);
}

std::string Postgres::conninfo(const std::string& user) const {
  return conninfo_for(port(), user);
}

std::string Postgres::tls_conninfo(const std::string& user) const {
  return conninfo(user) + " sslmode=verify-full sslrootcert=" + options_.tls.value().ca_file;
}

SqlSession& Postgres::session() {
  if (!session_) session_.emplace(conninfo() + " application_name=harness");
  return *session_;
}

Rows Postgres::sql(const std::string& statement, const Row& parameters) {
  return session().sql(statement, parameters);
}

std::string Postgres::value(const std::string& statement, const Row& parameters) {
  return session().value(statement, parameters);
}

std::int64_t Postgres::number(const std::string& statement, const Row& parameters) {
  const std::string text = value(statement, parameters);
  if (text.empty()) throw std::runtime_error("no number from: " + statement);
  return std::stoll(text);
}

std::int64_t Postgres::lock_waiters() {
  std::int64_t count = number("SELECT count(*) FROM pg_locks WHERE NOT granted");
  for (const auto& worker : workers_) {
    count += worker->lock_waiters();
  }
  return count;
}

std::int64_t Postgres::insert_link(const LinkRow& link) {
  return write_and_log(
      *this, "alias",
      "INSERT INTO links (domain, code, url, owner, expires_at, status, cdn_ttl, forward_query) "
      "VALUES ($1, $2, $3, $4, 'epoch'::timestamptz + (nullif($5, '') || ' ms')::interval, "
      "nullif($6, '')::smallint, nullif($7, '')::integer, $8)",
      {link.domain, link.code, link.url, link.owner, number_or_blank(link.expires_at_ms),
       number_or_blank(link.status), number_or_blank(link.cdn_ttl),
       link.forward_query ? "t" : "f"});
}

std::int64_t Postgres::insert_link(const std::string& code, const std::string& url) {
  return insert_link({.code = code, .url = url});
}

std::int64_t Postgres::disable_link(const std::string& code, const std::string& domain) {
  return write_and_log(*this, "disable",
                       "UPDATE links SET disabled_at = now(), disabled_by = 'admin' "
                       "WHERE domain = $1 AND code = $2",
                       {domain, code});
}

std::int64_t Postgres::restore_link(const std::string& code, const std::string& domain) {
  return write_and_log(*this, "restore",
                       "UPDATE links SET disabled_at = NULL, disabled_by = NULL, "
                       "disabled_reason = NULL WHERE domain = $1 AND code = $2",
                       {domain, code});
}

void Postgres::catch_up_with(Postgres& primary) {
  const std::string written = primary.value("SELECT pg_current_wal_flush_lsn()");
  wait_until("the replica has caught up", [&] {
    return value(
               "SELECT pg_last_wal_replay_lsn() >= $1 FROM pg_stat_wal_receiver "
               "WHERE status = 'streaming'",
               {written}) == "t";
  });
}

void Postgres::pause_replay() {
  sql("SELECT pg_wal_replay_pause()");
  wait_until("replay has paused",
             [&] { return value("SELECT pg_get_wal_replay_pause_state()") == "paused"; });
}

void Postgres::resume_replay() {
  sql("SELECT pg_wal_replay_resume()");
}

void Postgres::promote() {
  sql("SELECT pg_promote(false)");
  wait_until("the replica is promoted", [&] { return value("SELECT pg_is_in_recovery()") == "f"; });
}

PgBouncer::PgBouncer(const Postgres& postgres, const std::string& settings) {
  const std::string config = directory().write(
      "pgbouncer.ini", "[databases]\nedgelink = " + postgres.conninfo() +
                           "\n[pgbouncer]\nlisten_addr = 127.0.0.1\nunix_socket_dir =\n"
                           "auth_type = any\npool_mode = transaction\ndefault_pool_size = 4\n"
                           "listen_port = " +
                           std::to_string(port()) + "\n" + settings + "\n");
  launch({"pgbouncer", config}, {.unprivileged = true},
         [&] { return accepts_connections(port()); });
}

}  // namespace edgelink::test
