#pragma once

#include <stdexcept>
#include <string>
#include <vector>

#include "common/redis_reply.hpp"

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

}  // namespace edgelink
