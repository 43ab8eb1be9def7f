#pragma once

#include <array>
#include <cstddef>
#include <memory>
#include <string>
#include <vector>

#include "tests/harness/edge.hpp"
#include "tests/harness/postgres.hpp"
#include "tests/harness/redis.hpp"
#include "tests/harness/relay.hpp"
#include "tests/harness/service.hpp"

namespace edgelink::test {

// Three edges, two services, Redis, and a primary that waits for either of its two replicas.
// Every edge and service reaches every backend through a relay of its own.
class Deployment {
 public:
  static constexpr std::size_t kEdges = 3;
  static constexpr std::size_t kServices = 2;
  static constexpr std::size_t kDatabases = 3;
  // Backends are numbered with the databases first, and clients with the edges first.
  static constexpr std::size_t kRedis = kDatabases;

  Deployment();

  // Names all three databases, through that service's relays.
  std::string service_conninfo(std::size_t index) const;
  std::vector<Relay*> relays_to(std::size_t backend);
  std::vector<Relay*> relays_from(std::size_t client);

  // After the primary has been killed: promotes the replica that has received most, and puts new
  // replicas behind the other two addresses. Edges and services are told nothing.
  void fail_over();
  // A stopped copy of the primary.
  std::unique_ptr<Postgres> back_up();
  // Puts it in the place of all three databases. Meanwhile the edges that have a state are down.
  void restore(std::unique_ptr<Postgres> backup);
  // A primary that restarts shows commits that no replica has yet. Failing over before they have
  // caught up would lose those, which no promise covers.
  void wait_for_replicas();
  // Returns once every click until now has been counted, or reported lost.
  void wait_for_clicks();

  // They outlive the coordinator that they came with, which a failover replaces.
  std::vector<std::unique_ptr<Postgres>> citus_workers;
  std::array<std::unique_ptr<Postgres>, kDatabases> databases;
  std::size_t primary = 0;
  Redis redis;

 private:
  void replace_replicas();
  void start_edge(std::size_t index);
  void start_service(std::size_t index);

  std::array<std::array<std::unique_ptr<Relay>, kDatabases + 1>, kEdges + kServices> relays_;

 public:
  // Declared last, so that they stop first.
  std::array<std::unique_ptr<Edge>, kEdges> edges;
  std::array<std::unique_ptr<Service>, kServices> services;
};

}  // namespace edgelink::test
