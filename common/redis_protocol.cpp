#include "common/redis_protocol.hpp"

#include <hiredis/hiredis.h>

#include <span>
#include <utility>

#include "common/text.hpp"

namespace edgelink {
namespace {

// A node that does not know its own address leaves the host empty.
std::optional<RedisEndpoint> node_endpoint(const RedisReply& node,
                                           const std::string& replying_host) {
  const std::vector<RedisReply>& fields = node.elements;
  if (fields.size() < 2 || !std::in_range<std::uint16_t>(fields[1].integer)) return std::nullopt;
  return RedisEndpoint{fields[0].text.empty() ? replying_host : fields[0].text,
                       static_cast<std::uint16_t>(fields[1].integer)};
}

}  // namespace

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

std::uint16_t cluster_slot(std::string_view key) noexcept {
  if (const std::size_t open = key.find('{'); open != std::string_view::npos) {
    const std::size_t close = key.find('}', open);
    if (close != std::string_view::npos && close > open + 1) {
      key = key.substr(open + 1, close - open - 1);
    }
  }
  // CRC-16/XMODEM, a byte at a time. The shifts are the terms of its polynomial, x^12 + x^5 + 1.
  unsigned crc = 0;
  for (const unsigned char byte : key) {
    unsigned top = (crc >> 8) ^ byte;
    top ^= top >> 4;
    crc = ((crc << 8) ^ (top << 12) ^ (top << 5) ^ top) & 0xFFFF;
  }
  return crc % kClusterSlots;
}

std::vector<SlotRange> parse_cluster_slots(const RedisReply& reply,
                                           const std::string& replying_host) {
  std::vector<SlotRange> ranges;
  for (const RedisReply& entry : reply.elements) {
    const std::span fields(entry.elements);  // first slot, last slot, primary, replicas
    if (fields.size() < 3) return {};
    const std::int64_t first = fields[0].integer;
    const std::int64_t last = fields[1].integer;
    const auto primary = node_endpoint(fields[2], replying_host);
    if (!primary || first < 0 || first > last || std::cmp_greater_equal(last, kClusterSlots)) {
      return {};
    }
    ranges.push_back({.first = static_cast<std::uint16_t>(first),
                      .last = static_cast<std::uint16_t>(last),
                      .primary = *primary});
    for (const RedisReply& node : fields.subspan(3)) {
      if (const auto replica = node_endpoint(node, replying_host)) {
        ranges.back().replicas.push_back(*replica);
      }
    }
  }
  return ranges;
}

std::optional<RedisRedirect> parse_redis_redirect(std::string_view error) {
  const std::string_view kind = take_until(error, ' ');
  if (kind != "MOVED" && kind != "ASK") return std::nullopt;
  const auto slot = parse_number<std::uint16_t>(take_until(error, ' '));
  // An IPv6 host comes without brackets here.
  const std::size_t colon = error.rfind(':');
  if (!slot || *slot >= kClusterSlots || colon == std::string_view::npos) return std::nullopt;
  const auto port = parse_number<std::uint16_t>(error.substr(colon + 1));
  if (!port) return std::nullopt;
  return RedisRedirect{kind == "ASK", *slot, {std::string(error.substr(0, colon)), *port}};
}

}  // namespace edgelink
