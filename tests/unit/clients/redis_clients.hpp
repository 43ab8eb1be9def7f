#pragma once

#include <gmock/gmock.h>

#include <string>

#include "create-service/redis/redis.hpp"
#include "tests/harness/redis.hpp"
#include "tests/harness/relay.hpp"
#include "tests/harness/text.hpp"
#include "tests/harness/wait.hpp"

namespace edgelink::test {

// Here, plain `Redis` is the harness's server.
using RedisClient = edgelink::Redis;

inline RedisClient client_of(const std::string& url) {
  return RedisClient(parse_redis_address(url));
}

// Why a new client cannot use that Redis; "" if it can.
inline std::string failure_of(const std::string& url) try {
  client_of(url).run({"GET", "key"}, kPatience);
  return "";
} catch (const RedisUnavailable& error) {
  return error.what();
}

inline RedisReply run_once_available(RedisClient& client, const RedisCommand& command,
                                     RedisClient::Timeout timeout = kPatience) {
  RedisReply reply;
  wait_until("Redis to answer " + command.front(), [&] {
    try {
      reply = client.run(command, timeout);
      return true;
    } catch (const RedisUnavailable&) {
      return false;
    }
  });
  return reply;
}

}  // namespace edgelink::test
