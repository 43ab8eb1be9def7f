#pragma once

#include <chrono>
#include <cstdint>
#include <memory>
#include <mutex>
#include <string>
#include <vector>

#include "common/redis_address.hpp"
#include "create-service/redis/redis_server.hpp"

namespace edgelink {

// Which primary holds which keys, at one moment.
struct RedisLayout {
  std::vector<std::shared_ptr<RedisServer>> primaries;  // never empty
  std::vector<std::uint16_t> primary_of_slot;           // empty outside a cluster
};

// Keeps the layout current by asking Sentinel or the cluster's nodes. Thread-safe.
class RedisTopology {
 public:
  explicit RedisTopology(RedisAddress address);

  bool is_cluster() const { return address_.topology == RedisAddress::Topology::kCluster; }

  // Throws RedisUnavailable if no layout has ever been learnt.
  std::shared_ptr<const RedisLayout> layout(std::chrono::milliseconds timeout);
  // A server failed or a slot moved: ask again soon.
  void doubt();
  std::shared_ptr<RedisServer> server_at(const RedisEndpoint& endpoint);

 private:
  void refresh(std::chrono::milliseconds timeout);
  RedisLayout ask_sentinel(RedisServer& sentinel, std::chrono::milliseconds timeout);
  RedisLayout ask_cluster_node(RedisServer& node, std::chrono::milliseconds timeout);
  std::vector<std::shared_ptr<RedisServer>> servers_to_ask();
  bool is_refresh_due();

  const RedisAddress address_;
  const RedisGreeting greeting_;
  std::vector<std::shared_ptr<RedisServer>> seeds_;  // the one that answered last comes first
  std::timed_mutex refreshing_;                      // guards seeds_

  std::mutex mutex_;
  std::vector<std::shared_ptr<RedisServer>> servers_;
  std::shared_ptr<const RedisLayout> layout_;
  std::chrono::steady_clock::time_point refreshed_at_;
  bool doubted_ = true;
  std::string last_failure_;
};

}  // namespace edgelink
