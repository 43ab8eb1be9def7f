#pragma once

#include <chrono>
#include <functional>
#include <memory>
#include <stdexcept>
#include <string>
#include <vector>

#include "common/redis_address.hpp"
#include "common/redis_protocol.hpp"

namespace edgelink {

// A command and its arguments, which may hold any bytes.
using RedisCommand = std::vector<std::string>;

// Redis refused a command. The message is its own and starts with its code, as in "NOGROUP ...".
struct RedisError : std::runtime_error {
  using std::runtime_error::runtime_error;
};

// Redis cannot be reached, did not answer in time or refused the credentials. The command may or
// may not have run.
struct RedisUnavailable : RedisError {
  using RedisError::RedisError;
};

class RedisTopology;

// A blocking, thread-safe client of one Redis, a Sentinel group or a Cluster. It connects on first
// use, and finds a new primary by itself. While a server is down or hung, one caller at a time
// tries it again after a back-off, and the others get RedisUnavailable at once.
//
// A command that may have run is never sent again. Each call takes any idle connection, so MULTI
// and WATCH do not work. Use a script whose keys share a slot instead.
class Redis {
 public:
  // It applies to each server that is asked, and includes connecting and a command that blocks.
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
