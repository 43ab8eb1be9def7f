#pragma once

#include <memory>
#include <string>
#include <vector>

#include "common/redis_protocol.hpp"
#include "nginx-module/backends/redis_connection.hpp"

namespace edgelink {

// Redis in any topology: sends each command to the server that holds its key. A map says which that
// is. It comes from the sentinels or from a cluster's nodes, and for a single server it is fixed.
class RedisClient {
 public:
  explicit RedisClient(const RedisContext& context);

  // As RedisConnection::send().
  bool send(RedisCommand command, RedisCallback done);
  // Whether every key has a server that answers.
  bool is_ready() const noexcept;
  // Not ready, but nothing has failed yet.
  bool is_on_first_attempt() const noexcept;

 private:
  using Connections = std::vector<std::unique_ptr<RedisConnection>>;
  // A command to a cluster, with what it takes to send it again.
  struct Redirectable {
    std::vector<std::string> words;
    RedisCallback done;
    int redirects = 0;
  };

  bool is_cluster() const noexcept { return address_.topology == RedisAddress::Topology::kCluster; }
  const Connections& map_sources() const noexcept {
    return sentinels_.empty() ? nodes_ : sentinels_;
  }
  bool send_to(RedisConnection& node, const std::shared_ptr<Redirectable>& command);
  bool follow_redirect(const redisReply& error, const RedisConnection& from,
                       const std::shared_ptr<Redirectable>& command);
  RedisConnection& node_at(const RedisEndpoint& endpoint);
  void ask_for_map();
  void on_primary_named(const redisReply& reply);
  void on_slots(const std::vector<SlotRange>& ranges);
  void drop_idle_nodes();

  const RedisContext context_;
  const RedisAddress& address_;
  Connections sentinels_, nodes_;
  // The map, which is empty until it is known. Outside a cluster there is only one slot.
  std::vector<RedisConnection*> owner_of_slot_;
  // Asked for a map when no primary answers: a cluster's configured nodes, and its known replicas.
  std::vector<RedisEndpoint> seeds_;
  std::size_t next_source_ = 0;
  FaultLog faults_{"Sentinel"};
  Timer refresh_{[this] { ask_for_map(); }};
  // A map arrives inside a node's callback, where that node must not be destroyed.
  Timer drop_idle_nodes_{[this] { drop_idle_nodes(); }};
};

}  // namespace edgelink
