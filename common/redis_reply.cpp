#include "common/redis_reply.hpp"

#include <hiredis/hiredis.h>

#include <span>

namespace edgelink {

RedisReply copy_reply(const redisReply& reply) {
  using Type = RedisReply::Type;
  switch (reply.type) {
    case REDIS_REPLY_INTEGER:
      return {.type = Type::kInteger, .integer = reply.integer};
    case REDIS_REPLY_STRING:
    case REDIS_REPLY_STATUS:
      return {.type = Type::kString, .text = {reply.str, reply.len}};
    case REDIS_REPLY_ERROR:
      return {.type = Type::kError, .text = {reply.str, reply.len}};
    case REDIS_REPLY_ARRAY: {
      RedisReply array{.type = Type::kArray};
      array.elements.reserve(reply.elements);
      for (const redisReply* element : std::span(reply.element, reply.elements)) {
        array.elements.push_back(copy_reply(*element));
      }
      return array;
    }
    default:
      return {};
  }
}

}  // namespace edgelink
