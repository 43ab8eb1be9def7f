#include "create-service/redis/redis_connection.hpp"

#include <hiredis/hiredis.h>

#include <array>
#include <new>
#include <string>

namespace edgelink {
namespace {

constexpr std::size_t kMaxRedisReplyBytes = 256 << 20;

std::string format_commands(std::span<const RedisCommand* const> commands) {
  std::string wire;
  std::vector<const char*> arguments;
  std::vector<std::size_t> sizes;
  for (const RedisCommand* command : commands) {
    arguments.clear();
    sizes.clear();
    for (const std::string& argument : *command) {
      arguments.push_back(argument.data());
      sizes.push_back(argument.size());
    }
    char* formatted = nullptr;
    const auto size = redisFormatCommandArgv(&formatted, static_cast<int>(arguments.size()),
                                             arguments.data(), sizes.data());
    if (size < 0) throw std::bad_alloc();
    const std::unique_ptr<char, void (*)(char*)> owner(formatted, redisFreeCommand);
    wire.append(formatted, static_cast<std::size_t>(size));
  }
  return wire;
}

}  // namespace

RedisConnection::RedisConnection(const RedisEndpoint& endpoint, SSL_CTX* tls,
                                 RedisDeadline deadline)
    : socket_(endpoint, deadline), reader_(redisReaderCreate(), redisReaderFree) {
  if (!reader_) throw std::bad_alloc();
  if (tls != nullptr) tls_.emplace(*tls, socket_, endpoint.host, deadline);
}

std::vector<RedisReply> RedisConnection::exchange(std::span<const RedisCommand* const> commands,
                                                  RedisDeadline deadline) {
  // Redis buffers its replies, so writing everything first cannot deadlock.
  const std::string wire = format_commands(commands);
  if (tls_) {
    tls_->write(wire, deadline);
  } else {
    socket_.write(wire, deadline);
  }
  std::vector<RedisReply> replies(commands.size());
  for (RedisReply& reply : replies) {
    reply = read_reply(deadline);
  }
  return replies;
}

RedisReply RedisConnection::exchange(const RedisCommand& command, RedisDeadline deadline) {
  return std::move(exchange(std::array{&command}, deadline).front());
}

RedisReply RedisConnection::read_reply(RedisDeadline deadline) {
  for (std::size_t received = 0; received < kMaxRedisReplyBytes;) {
    void* reply = nullptr;
    if (redisReaderGetReply(reader_.get(), &reply) != REDIS_OK) {
      throw RedisUnavailable(std::string("it does not speak Redis's protocol: ") + reader_->errstr);
    }
    if (reply != nullptr) {
      const std::unique_ptr<void, void (*)(void*)> owner(reply, freeReplyObject);
      return copy_reply(*static_cast<const redisReply*>(reply));
    }
    std::array<char, 16 * 1024> chunk;
    const std::size_t size = tls_ ? tls_->read(chunk, deadline) : socket_.read(chunk, deadline);
    if (redisReaderFeed(reader_.get(), chunk.data(), size) != REDIS_OK) throw std::bad_alloc();
    received += size;
  }
  throw RedisUnavailable("a reply is over 256 MiB");
}

bool RedisConnection::is_reusable() const {
  return reader_->pos == reader_->len && socket_.is_quiet();
}

}  // namespace edgelink
