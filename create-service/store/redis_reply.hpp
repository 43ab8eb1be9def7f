#pragma once

#include <cstdint>
#include <stdexcept>
#include <string>
#include <vector>

namespace edgelink {

// A command and its arguments, which may hold any bytes.
using RedisCommand = std::vector<std::string>;

struct RedisReply {
  enum class Type { kNil, kInteger, kString, kError, kArray };

  Type type = Type::kNil;
  std::int64_t integer = 0;
  std::string text;  // of a string, a status or an error
  std::vector<RedisReply> elements;

  bool is_nil() const { return type == Type::kNil; }
  bool is_error() const { return type == Type::kError; }
};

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
