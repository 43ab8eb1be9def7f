#pragma once

#include <chrono>
#include <functional>
#include <memory>
#include <vector>

#include "common/redis_address.hpp"
#include "create-service/redis/redis_command.hpp"

namespace edgelink {

class RedisTopology;

// A blocking, thread-safe client of one Redis, a Sentinel group or a Cluster. It connects on first
// use, and finds a new primary by itself. While a server is down or hung, one caller at a time
// tries it again after a back-off, and the others get RedisUnavailable at once.
//
// A command that may have run is never sent again. Each call takes any idle connection, so MULTI
// and WATCH are not for it; a script whose keys share a slot is.
class Redis {
 public:
  // For each server asked, connecting included. Add to it what a blocking command waits.
  using Timeout = std::chrono::milliseconds;
  static constexpr Timeout kDefaultTimeout{2000};

  // Throws std::invalid_argument if a certificate or key file cannot be used. `guard` is called
  // ahead of every command, and throws to keep it from being sent.
  explicit Redis(RedisAddress address, std::function<void()> guard = [] {});
  ~Redis();

  // Throws RedisError for an error reply, and RedisUnavailable.
  RedisReply run(const RedisCommand& command, Timeout timeout = kDefaultTimeout);

  // One round trip per server. Replies are in the commands' order, and may be errors. Keys may lie
  // in any slots. Throws RedisUnavailable, once every server that answers has run its share.
  std::vector<RedisReply> pipeline(const std::vector<RedisCommand>& commands,
                                   Timeout timeout = kDefaultTimeout);

  struct ServerReply {
    RedisEndpoint server;
    RedisReply reply;  // may be an error
  };

  // For INFO, CONFIG GET and the like. Only a cluster has more than one primary.
  std::vector<ServerReply> run_on_every_primary(const RedisCommand& command,
                                                Timeout timeout = kDefaultTimeout);

 private:
  std::function<void()> guard_;
  std::unique_ptr<RedisTopology> topology_;
};

}  // namespace edgelink
