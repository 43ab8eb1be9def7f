#include "tests/harness/redis_groups.hpp"

#include <algorithm>
#include <stdexcept>

#include "common/redis_protocol.hpp"
#include "tests/harness/text.hpp"
#include "tests/harness/wait.hpp"

namespace edgelink::test {
namespace {

std::string host_of(const Redis& node) {
  return node.options().ipv6 ? "::1" : "127.0.0.1";
}

std::vector<std::uint16_t> ports_of(const std::deque<Redis>& nodes) {
  std::vector<std::uint16_t> ports;
  ports.reserve(nodes.size());
  for (const Redis& node : nodes) {
    ports.push_back(node.port());
  }
  return ports;
}

template <typename Predicate>
Redis& first_node(std::deque<Redis>& nodes, Predicate wanted) {
  const auto found = std::find_if(nodes.begin(), nodes.end(), wanted);
  if (found == nodes.end()) throw std::runtime_error("no such Redis node");
  return *found;
}

template <typename Predicate>
void wait_for_all(std::deque<Redis>& nodes, const std::string& what, Predicate done) {
  for (Redis& node : nodes) {
    wait_until(what, [&] { return !node.running() || done(node); });
  }
}

RedisValue command_ok(const Redis& node, const Arguments& arguments) {
  RedisValue reply = node.command(arguments);
  if (reply.is_error) throw std::runtime_error(arguments[0] + ": " + reply.text);
  return reply;
}

long long port_named_by(const Redis& sentinel) {
  const RedisValue address = sentinel.command({"SENTINEL", "get-master-addr-by-name", "edgelink"});
  return std::stoll(address.elements.at(1).text);
}

std::string id_of(const Redis& node) {
  return node.command({"CLUSTER", "MYID"}).text;
}

// What `observer` lists for `node`: "id address flags primary ...".
std::string entry_for(const Redis& node, const Redis& observer) {
  const std::string id = id_of(node);
  for (const std::string& line : lines_of(observer.command({"CLUSTER", "NODES"}).text)) {
    if (line.starts_with(id)) return line;
  }
  return "";
}

void introduce(const Redis& node, const Redis& other) {
  const std::string bus = other.command({"CONFIG", "GET", "cluster-port"}).elements.at(1).text;
  command_ok(node, {"CLUSTER", "MEET", host_of(other), std::to_string(other.port()), bus});
}

bool cluster_is_up(const Redis& node) {
  return contains(node.command({"CLUSTER", "INFO"}).text, "cluster_state:ok");
}

}  // namespace

RedisSentinel::RedisSentinel(const RedisOptions& options, int sentinels) {
  const Redis& first = nodes_.emplace_back(options);
  nodes_.emplace_back(options).replicate(first);

  // Only fail_over() starts a failover, never a slow machine.
  std::string settings = "sentinel monitor edgelink " + host_of(first) + " " +
                         std::to_string(first.port()) + " " + std::to_string(sentinels) +
                         "\nsentinel down-after-milliseconds edgelink 300000\n";
  if (!options.password.empty()) {
    settings += "sentinel auth-pass edgelink \"" + options.password + "\"\n";
  }
  if (!options.user.empty()) settings += "sentinel auth-user edgelink " + options.user + "\n";
  for (int i = 0; i < sentinels; ++i) {
    const Redis& sentinel = sentinels_.emplace_back(RedisOptions{
        .settings = settings, .tls = options.tls, .ipv6 = options.ipv6, .sentinel = true});
    command_ok(sentinel, {"SENTINEL", "DEBUG", "info-period", "200", "publish-period", "200",
                          "tilt-trigger", "300000"});
  }
  wait_for_all(sentinels_, "the sentinel knows the replica", [](const Redis& sentinel) {
    return !sentinel.command({"SENTINEL", "replicas", "edgelink"}).elements.empty();
  });
}

std::string RedisSentinel::url() const {
  return redis_url(nodes_.front().options(), "+sentinel", ports_of(sentinels_), "/edgelink");
}

Redis& RedisSentinel::running_sentinel() {
  return first_node(sentinels_, [](const Redis& node) { return node.running(); });
}

Redis& RedisSentinel::primary() {
  return nodes_[nodes_[0].port() == port_named_by(running_sentinel()) ? 0 : 1];
}

Redis& RedisSentinel::replica() {
  return nodes_[&primary() == &nodes_.front() ? 1 : 0];
}

void RedisSentinel::fail_over() {
  const std::uint16_t promoted = replica().port();
  const Redis& leader = running_sentinel();
  wait_until("the sentinel starts a failover",
             [&] { return !leader.command({"SENTINEL", "failover", "edgelink"}).is_error; });
  wait_for_all(sentinels_, "the sentinel names the new primary",
               [&](const Redis& sentinel) { return port_named_by(sentinel) == promoted; });
}

RedisCluster::RedisCluster(const RedisOptions& options, int primaries) : options_(options) {
  for (int i = 0; i < primaries; ++i) {
    const Redis& node = add_node();
    command_ok(node, {"CLUSTER", "SET-CONFIG-EPOCH", std::to_string(i + 1)});
    command_ok(node, {"CLUSTER", "ADDSLOTSRANGE", std::to_string(kClusterSlots * i / primaries),
                      std::to_string(kClusterSlots * (i + 1) / primaries - 1)});
    for (int other = 0; other < i; ++other) {
      introduce(node, nodes_[other]);
    }
  }
  wait_for_all(nodes_, "the cluster is up", cluster_is_up);
}

Redis& RedisCluster::add_node() {
  RedisOptions options = options_;
  // Only fail_over() starts a failover, never a slow machine.
  options.settings =
      "cluster-enabled yes\ncluster-node-timeout 300000\n"
      "cluster-allow-replica-migration no\ncluster-port " +
      std::to_string(free_port()) + "\n" + options.settings;
  return nodes_.emplace_back(options);
}

std::string RedisCluster::url() const {
  return redis_url(options_, "+cluster", ports_of(nodes_));
}

Redis& RedisCluster::owner_of(const std::string& key) {
  const Redis& observer = first_node(nodes_, [](const Redis& node) { return node.running(); });
  const long long slot = cluster_slot(key);
  for (const RedisValue& range : observer.command({"CLUSTER", "SLOTS"}).elements) {
    if (slot < range.elements[0].integer || slot > range.elements[1].integer) continue;
    // By id: over a Unix socket, Redis 8 does not report a node's TLS port.
    const std::string& id = range.elements[2].elements[2].text;
    return first_node(nodes_,
                      [&](const Redis& node) { return node.running() && id_of(node) == id; });
  }
  throw std::runtime_error("no node owns " + key);
}

Redis& RedisCluster::other_than(const Redis& node) {
  return first_node(nodes_, [&](const Redis& other) {
    return &other != &node && other.running() && other.info("role") == "master";
  });
}

RedisValue RedisCluster::command(const Arguments& arguments) {
  return owner_of(arguments.at(1)).command(arguments);
}

void RedisCluster::begin_migration(const std::string& key, Redis& to) {
  const Redis& from = owner_of(key);
  const std::string slot = std::to_string(cluster_slot(key));
  command_ok(to, {"CLUSTER", "SETSLOT", slot, "IMPORTING", id_of(from)});
  command_ok(from, {"CLUSTER", "SETSLOT", slot, "MIGRATING", id_of(to)});
  for (const RedisValue& moved :
       from.command({"CLUSTER", "GETKEYSINSLOT", slot, "100000"}).elements) {
    Arguments migrate{"MIGRATE", host_of(to), std::to_string(to.port()), moved.text, "0",
                      "60000",   "REPLACE"};
    if (!options_.password.empty()) {
      migrate.insert(migrate.end(), {"AUTH2", options_.user.empty() ? "default" : options_.user,
                                     options_.password});
    }
    command_ok(from, migrate);
  }
}

void RedisCluster::finish_migration(const std::string& key, Redis& to) {
  const Arguments assign{"CLUSTER", "SETSLOT", std::to_string(cluster_slot(key)), "NODE",
                         id_of(to)};
  command_ok(to, assign);
  for (const Redis& node : nodes_) {
    if (node.running() && node.info("role") == "master") command_ok(node, assign);
  }
}

Redis& RedisCluster::add_replica(Redis& primary) {
  Redis& replica = add_node();
  for (const Redis& node : nodes_) {
    if (&node != &replica && node.running()) introduce(replica, node);
  }
  wait_until("the new node knows its primary",
             [&] { return !replica.command({"CLUSTER", "REPLICATE", id_of(primary)}).is_error; });
  wait_until("the replica is in sync", [&] { return replica.info("master_link_status") == "up"; });
  wait_for_all(nodes_, "every node knows the replica",
               [&](const Redis& node) { return contains(entry_for(replica, node), "slave"); });
  return replica;
}

void RedisCluster::fail_over(Redis& replica) {
  command_ok(replica, {"CLUSTER", "FAILOVER", "TAKEOVER"});
  wait_for_all(nodes_, "every node knows the new primary", [&](const Redis& node) {
    return contains(entry_for(replica, node), "master") && cluster_is_up(node);
  });
}

}  // namespace edgelink::test
