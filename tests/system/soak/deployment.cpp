#include "tests/system/soak/deployment.hpp"

#include "common/click_batch.hpp"
#include "tests/harness/wait.hpp"

namespace edgelink::test {

Deployment::Deployment() {
  databases[primary] = std::make_unique<Postgres>(PostgresOptions{.settings = "autovacuum = on"});
  run_ok({program_path(), "migrate", "--edge-role", "edge"},
         {.environment = {{"EDGELINK_POSTGRES", databases[primary]->conninfo()}}});
  citus_workers = databases[primary]->release_workers();
  replace_replicas();
  // Replicas made from now on inherit this, so it holds from the moment one is promoted.
  for (const auto& database : databases) {
    database->sql("ALTER SYSTEM SET synchronous_standby_names = 'ANY 1 (*)'");
    database->sql("SELECT pg_reload_conf()");
  }
  wait_until("replication is synchronous", [&] {
    return databases[primary]->number(
               "SELECT count(*) FROM pg_stat_replication WHERE sync_state = 'quorum'") == 2;
  });
  for (auto& relays : relays_) {
    for (std::size_t backend = 0; backend < relays.size(); ++backend) {
      relays[backend] =
          std::make_unique<Relay>(backend == kRedis ? redis.port() : databases[backend]->port());
    }
  }
  for (std::size_t i = 0; i < kServices; ++i) {
    start_service(i);
  }
  for (std::size_t i = 0; i < kEdges; ++i) {
    start_edge(i);
  }
}

void Deployment::start_edge(std::size_t index) {
  const auto& relays = relays_[index];
  // The module's own timeouts, which the harness would raise. Short lifetimes make every link go
  // through the tiers again and again.
  std::string http = "edgelink_zone 16m; edgelink_known_codes 64k; edgelink_name soak-" +
                     std::to_string(index) +
                     "; edgelink_redis_timeout 100ms; edgelink_postgres_timeout 400ms;"
                     " edgelink_timeout 900ms; edgelink_cache_ttl 3s; edgelink_redis_ttl 10s;";
  // The first edge is never killed. The others come back from their state, the last with every
  // link.
  if (index > 0) http += " edgelink_state_path state;";
  if (index == kEdges - 1) http += " edgelink_preload on;";
  for (std::size_t backend = 1; backend < kDatabases; ++backend) {
    http += " edgelink_postgres_replica \"" + conninfo_for(relays[backend]->port(), "edge") + "\";";
  }
  edges[index] =
      std::make_unique<Edge>(EdgeOptions{.postgres = conninfo_for(relays[0]->port(), "edge"),
                                         .redis = redis_url_for(relays[kRedis]->port()),
                                         .http = http,
                                         .server = "add_header X-Worker $pid always;",
                                         .workers = 2});
}

std::string Deployment::service_conninfo(std::size_t index) const {
  const auto& relays = relays_[kEdges + index];
  std::string hosts;
  std::string ports;
  for (std::size_t backend = 0; backend < kDatabases; ++backend) {
    hosts += backend == 0 ? "host=127.0.0.1" : ",127.0.0.1";
    ports += (backend == 0 ? " port=" : ",") + std::to_string(relays[backend]->port());
  }
  return hosts + ports + " dbname=edgelink user=edgelink";
}

void Deployment::start_service(std::size_t index) {
  const auto& relays = relays_[kEdges + index];
  services[index] = std::make_unique<Service>(
      ServiceOptions{.postgres = service_conninfo(index),
                     .redis = redis_url_for(relays[kRedis]->port()),
                     .settings = "clicks.interval = '200ms'",
                     // An arena for each thread would look like growth until all had been used.
                     .environment = {{"MALLOC_ARENA_MAX", "1"}}});
}

std::vector<Relay*> Deployment::relays_to(std::size_t backend) {
  std::vector<Relay*> found;
  for (const auto& relays : relays_) {
    if (relays[backend]) found.push_back(relays[backend].get());
  }
  return found;
}

std::vector<Relay*> Deployment::relays_from(std::size_t client) {
  std::vector<Relay*> found;
  for (const auto& relay : relays_[client]) {
    found.push_back(relay.get());
  }
  return found;
}

void Deployment::fail_over() {
  const std::size_t first = (primary + 1) % kDatabases;
  const std::size_t second = (primary + 2) % kDatabases;
  const auto received = [&](std::size_t replica) {
    Postgres& database = *databases[replica];
    wait_until("the replica has lost its primary", [&] {
      return database.number(
                 "SELECT count(*) FROM pg_stat_wal_receiver WHERE status = 'streaming'") == 0;
    });
    return database.number(
        "SELECT greatest(pg_last_wal_receive_lsn(), pg_last_wal_replay_lsn()) - '0/0'");
  };
  primary = received(first) >= received(second) ? first : second;
  databases[primary]->promote();
  replace_replicas();
}

std::unique_ptr<Postgres> Deployment::back_up() {
  std::unique_ptr<Postgres> backup = databases[primary]->make_replica("backup");
  backup->stop();
  wait_for_replicas();  // it may have been the only replica to confirm a commit
  return backup;
}

void Deployment::restore(std::unique_ptr<Postgres> backup) {
  for (std::size_t edge = 1; edge < kEdges; ++edge) {
    edges[edge]->kill();
  }
  for (const auto& database : databases) {
    database->kill();
  }
  backup->start();
  backup->promote();
  databases[primary] = std::move(backup);
  for (Relay* relay : relays_to(primary)) {
    relay->point_to(databases[primary]->port());
  }
  replace_replicas();
  for (std::size_t edge = 1; edge < kEdges; ++edge) {
    edges[edge]->start();
  }
}

void Deployment::wait_for_replicas() {
  for (const auto& database : databases) {
    if (database != databases[primary]) database->catch_up_with(*databases[primary]);
  }
}

void Deployment::wait_for_clicks() {
  Postgres& database = *databases[primary];
  const std::string now = database.value("SELECT (extract(epoch FROM now()) * 1000)::bigint");
  wait_until("every worker has reported", [&] {
    return database.number("SELECT count(*) FROM click_writers WHERE sent_through_ms > $1",
                           {now}) >= 2 * std::ssize(edges);
  });
  wait_until("every click has been counted", [&] {
    // The service cannot tell a killed edge from one that is cut off, and would wait for its
    // clicks.
    for (const Row& dead : database.sql(
             "DELETE FROM click_writers WHERE sent_through_ms <= $1 RETURNING writer", {now})) {
      redis.command({"HDEL", std::string(kClickWritersKey), dead[0]});
    }
    return database.value("SELECT counted_through_ms > $1 FROM click_coverage", {now}) == "t";
  });
}

void Deployment::replace_replicas() {
  for (std::size_t backend = 0; backend < kDatabases; ++backend) {
    if (backend == primary) continue;
    databases[backend] = databases[primary]->make_replica("replica" + std::to_string(backend));
    for (Relay* relay : relays_to(backend)) {
      relay->point_to(databases[backend]->port());
    }
  }
}

}  // namespace edgelink::test
