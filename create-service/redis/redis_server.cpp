#include "create-service/redis/redis_server.hpp"

#include <algorithm>
#include <array>
#include <string_view>
#include <utility>

#include "create-service/base/backoff.hpp"

namespace edgelink {
namespace {

constexpr std::size_t kMaxIdleRedisConnections = 64;
constexpr std::chrono::milliseconds kFirstRedisBackoff{100};
constexpr std::chrono::milliseconds kLongestRedisBackoff{2000};

// Errors about the server and not the command. READONLY comes from a primary that was demoted;
// connecting afresh follows a name that has moved to the new one.
bool means_server_cannot_serve(const RedisReply& reply) {
  constexpr std::array<std::string_view, 6> kCodes{"LOADING ", "BUSY ",   "MASTERDOWN ",
                                                   "NOAUTH ",  "DENIED ", "READONLY "};
  return reply.is_error() && std::any_of(kCodes.begin(), kCodes.end(), [&](std::string_view code) {
           return reply.text.starts_with(code);
         });
}

}  // namespace

RedisServer::RedisServer(RedisEndpoint endpoint, RedisGreeting greeting)
    : endpoint_(std::move(endpoint)), greeting_(std::move(greeting)) {}

std::vector<RedisReply> RedisServer::exchange(std::span<const RedisCommand* const> commands,
                                              std::chrono::milliseconds timeout) {
  const RedisDeadline deadline = std::chrono::steady_clock::now() + timeout;
  std::unique_ptr<RedisConnection> connection = admit(deadline);
  try {
    if (!connection || !connection->is_reusable()) connection = connect(deadline);
    std::vector<RedisReply> replies = connection->exchange(commands, deadline);
    const auto refusal = std::find_if(replies.begin(), replies.end(), means_server_cannot_serve);
    if (refusal != replies.end()) throw RedisUnavailable(refusal->text);
    note_success(std::move(connection));
    return replies;
  } catch (const RedisUnavailable& error) {
    const std::string message = "Redis at " + endpoint_.text() + ": " + error.what();
    note_failure(message);
    throw RedisUnavailable(message);
  }
}

RedisReply RedisServer::exchange(const RedisCommand& command, std::chrono::milliseconds timeout) {
  return std::move(exchange(std::array{&command}, timeout).front());
}

std::unique_ptr<RedisConnection> RedisServer::admit(RedisDeadline deadline) {
  const std::lock_guard lock(mutex_);
  if (failures_ > 0) {
    if (std::chrono::steady_clock::now() < next_try_) throw RedisUnavailable(last_failure_);
    next_try_ = deadline;  // This caller probes, alone.
  }
  if (idle_.empty()) return nullptr;
  std::unique_ptr<RedisConnection> connection = std::move(idle_.back());
  idle_.pop_back();
  return connection;
}

std::unique_ptr<RedisConnection> RedisServer::connect(RedisDeadline deadline) const {
  auto connection = std::make_unique<RedisConnection>(endpoint_, greeting_.tls.get(), deadline);
  if (const RedisCommand auth = greeting_.credentials.auth_command(); !auth.empty()) {
    const RedisReply reply = connection->exchange(auth, deadline);
    // Only the error's code: its text may quote the password.
    if (reply.is_error()) {
      throw RedisUnavailable("it refused the user or password (" +
                             reply.text.substr(0, reply.text.find(' ')) + ")");
    }
  }
  if (greeting_.database != 0) {
    const RedisCommand select{"SELECT", std::to_string(greeting_.database)};
    const RedisReply reply = connection->exchange(select, deadline);
    if (reply.is_error()) throw RedisUnavailable(reply.text);
  }
  if (greeting_.must_be_primary) {
    // An ACL may forbid ROLE. The first write then shows a replica up.
    const RedisReply role = connection->exchange(RedisCommand{"ROLE"}, deadline);
    if (!role.elements.empty() && role.elements.front().text != "master") {
      throw RedisUnavailable("it is no longer the primary");
    }
  }
  return connection;
}

void RedisServer::note_success(std::unique_ptr<RedisConnection> connection) {
  const std::lock_guard lock(mutex_);
  failures_ = 0;
  if (idle_.size() < kMaxIdleRedisConnections) idle_.push_back(std::move(connection));
}

void RedisServer::note_failure(const std::string& message) {
  const std::lock_guard lock(mutex_);
  idle_.clear();
  last_failure_ = message;
  failures_ = std::min(failures_ + 1, 100);
  next_try_ = std::chrono::steady_clock::now() +
              jittered_backoff(failures_, kFirstRedisBackoff, kLongestRedisBackoff);
}

}  // namespace edgelink
