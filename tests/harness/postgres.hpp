#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "tests/harness/certificates.hpp"
#include "tests/harness/server.hpp"

struct pg_conn;

namespace edgelink::test {

using Row = std::vector<std::string>;  // as text; NULL is ""
using Rows = std::vector<Row>;

// "host=127.0.0.1 port=<port> dbname=edgelink user=<user>"
std::string conninfo_for(std::uint16_t port, const std::string& user = "edgelink");

// A connection of its own, for holding a transaction or a lock. Errors throw.
class SqlSession {
 public:
  explicit SqlSession(const std::string& conninfo);

  // Without parameters ($1...) it may be several statements, which share a transaction.
  Rows sql(const std::string& statement, const Row& parameters = {});
  // The first column of the first row; "" if there is none.
  std::string value(const std::string& statement, const Row& parameters = {});
  // How many notifications have come since the last call, for a session that has run LISTEN.
  int take_notifications();

 private:
  std::shared_ptr<pg_conn> connection_;
};

struct LinkRow {
  std::string code;
  std::string url;
  std::string domain;
  std::string owner;
  std::optional<std::int64_t> expires_at_ms;
  std::optional<int> status;
  std::optional<int> cdn_ttl;
  bool forward_query = false;
};

// Whether EDGELINK_TEST_CITUS asks for every migrated database to be a distributed one.
bool tests_run_on_citus();
bool has_citus();

struct PostgresOptions {
  bool migrated = true;            // by `edgelink migrate`
  std::string settings;            // lines for postgresql.conf
  std::string hba;                 // pg_hba.conf lines, ahead of those that trust loopback
  std::optional<Certificate> tls;  // such as localhost_certificate()
  // With `migrated`, it is the coordinator of two workers, and the database is distributed.
  bool citus = tests_run_on_citus();
};

// A private cluster with one database, "edgelink", and a superuser of that name. It does not fsync.
class Postgres : public Server {
 public:
  explicit Postgres(const PostgresOptions& options = {});
  ~Postgres();

  // A streaming replica. Its application_name is `name`.
  std::unique_ptr<Postgres> make_replica(const std::string& name = "replica");

  std::string conninfo(const std::string& user = "edgelink") const;
  // With sslmode=verify-full.
  std::string tls_conninfo(const std::string& user = "edgelink") const;

  // Statements that wait for a lock, here and on any Citus workers.
  std::int64_t lock_waiters();

  // As SqlSession's, on a connection that is reopened after a restart. Not for several threads.
  Rows sql(const std::string& statement, const Row& parameters = {});
  std::string value(const std::string& statement, const Row& parameters = {});
  std::int64_t number(const std::string& statement, const Row& parameters = {});

  // Each writes and logs as the service would, and returns the change's seq.
  std::int64_t insert_link(const LinkRow& link);
  std::int64_t insert_link(const std::string& code, const std::string& url);
  std::int64_t disable_link(const std::string& code, const std::string& domain = {});
  std::int64_t restore_link(const std::string& code, const std::string& domain = {});

  void start();
  void stop();

  // For a Citus coordinator. A new worker holds no shards until they are rebalanced.
  void become_coordinator();  // of no workers yet
  Postgres& worker(std::size_t index) { return *workers_.at(index); }
  Postgres& add_worker();
  std::vector<std::unique_ptr<Postgres>> release_workers() { return std::move(workers_); }
  // The worker that holds the links with this code.
  Postgres& worker_of(const std::string& code);

  // For replicas.
  void catch_up_with(Postgres& primary);
  void pause_replay();
  void resume_replay();
  void promote();

 private:
  Postgres(Postgres& primary, const std::string& name);
  Postgres(PostgresOptions options, const std::string& template_name);
  void configure();
  SqlSession& session();

  PostgresOptions options_;
  std::optional<SqlSession> session_;
  std::vector<std::unique_ptr<Postgres>> workers_;
};

// PgBouncer in transaction mode, in front of a cluster.
class PgBouncer : public Server {
 public:
  explicit PgBouncer(const Postgres& postgres, const std::string& settings = {});

  std::string conninfo() const { return conninfo_for(port()); }
};

}  // namespace edgelink::test
