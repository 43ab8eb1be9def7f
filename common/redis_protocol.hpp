#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "common/redis_address.hpp"

struct redisReply;

// What the module's and the service's clients share: replies, and how a cluster places its keys.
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

inline constexpr std::size_t kClusterSlots = 16384;

// The Redis Cluster slot of a key, hash tags included.
std::uint16_t cluster_slot(std::string_view key) noexcept;

struct SlotRange {
  std::uint16_t first = 0;
  std::uint16_t last = 0;  // included
  RedisEndpoint primary;
  std::vector<RedisEndpoint> replicas;
};

// Reads the reply to CLUSTER SLOTS. Empty if it is malformed or assigns no slot.
std::vector<SlotRange> parse_cluster_slots(const RedisReply& reply,
                                           const std::string& replying_host);

// A cluster node's "MOVED 3999 host:port" or "ASK 3999 host:port". An empty host is the same host.
struct RedisRedirect {
  bool ask = false;
  std::uint16_t slot = 0;
  RedisEndpoint endpoint;
};

std::optional<RedisRedirect> parse_redis_redirect(std::string_view error);

}  // namespace edgelink
