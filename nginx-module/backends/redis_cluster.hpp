#pragma once

#include <memory>
#include <string>
#include <vector>

#include "common/cluster_slots.hpp"
#include "nginx-module/backends/redis_client.hpp"

namespace edgelink {

// Keeps a connection to each primary of a Redis Cluster, and the map of who holds which slots.
class RedisCluster final : public RedisClient {
 public:
  explicit RedisCluster(const RedisContext& context);

  bool send(RedisCommand command, RedisCallback done) override;
  bool is_ready() const noexcept override;
  bool is_on_first_attempt() const noexcept override;

 private:
  // A command with what it takes to send it again.
  struct PendingCommand {
    std::vector<std::string> words;
    RedisCallback done;
    int redirects = 0;
  };

  bool send_to(RedisConnection& node, const std::shared_ptr<PendingCommand>& pending);
  bool follow(const RedisRedirect& redirect, const RedisConnection& from,
              const std::shared_ptr<PendingCommand>& pending);
  RedisConnection& node_at(const RedisEndpoint& endpoint);
  void ask_for_map();
  void adopt_map(const std::vector<SlotRange>& ranges);
  void drop_idle_nodes();

  const RedisContext context_;
  std::vector<std::unique_ptr<RedisConnection>> nodes_;
  std::vector<RedisConnection*> owners_;  // by slot
  // Asked for a map when no primary answers: the configured nodes and the last known replicas.
  std::vector<RedisEndpoint> seeds_;
  bool has_map_ = false;
  std::size_t next_node_ = 0;
  Timer refresh_{[this] { ask_for_map(); }};
  // adopt_map() runs inside a node's callback, so it cannot destroy nodes itself.
  Timer drop_idle_nodes_{[this] { drop_idle_nodes(); }};
};

}  // namespace edgelink
