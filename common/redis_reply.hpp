#pragma once

#include <cstdint>
#include <string>
#include <vector>

struct redisReply;

namespace edgelink {

// A reply that owns its bytes.
struct RedisReply {
  enum class Type { kNil, kInteger, kString, kError, kArray };

  Type type = Type::kNil;
  std::int64_t integer = 0;
  std::string text;  // of a string, a status or an error
  std::vector<RedisReply> elements;

  bool is_nil() const { return type == Type::kNil; }
  bool is_error() const { return type == Type::kError; }
};

RedisReply copy_reply(const redisReply& reply);

}  // namespace edgelink
