#include "nginx-module/backends/redis_connection.hpp"

#include <algorithm>

#include "common/redis_keys.hpp"
#include "common/redis_protocol.hpp"
#include "common/text.hpp"

namespace edgelink {
namespace {

// Nobody waits for a connection being made, so it may take longer than a lookup.
constexpr std::int64_t kRedisConnectMs = 3000;

// hiredis's formatter costs several printf calls for each command.
std::string format_command(RedisCommand command) {
  std::string text = '*' + std::to_string(command.size()) + "\r\n";
  for (const std::string_view word : command) {
    text.append("$").append(std::to_string(word.size())).append("\r\n").append(word).append("\r\n");
  }
  return text;
}

std::string error_text(const redisReply& reply) {
  return is_success(&reply) ? "" : std::string(text_of(reply));
}

// The error can quote the password, so only its first word is kept.
std::string authentication_fault(const redisReply& reply) {
  std::string_view text = text_of(reply);
  return is_success(&reply) ? "" : "authentication failed: " + std::string(take_until(text, ' '));
}

std::string role_fault(const redisReply& reply) {
  if (reply.type != REDIS_REPLY_ARRAY || reply.elements == 0) return "ROLE: " + error_text(reply);
  return text_of(*reply.element[0]) == "master" ? "" : "it is not the primary";
}

// A cluster node that sends the probe elsewhere is healthy.
std::string probe_fault(const redisReply& reply) {
  const std::string error = error_text(reply);
  return parse_redis_redirect(error) || error.starts_with("CLUSTERDOWN") ? "" : error;
}

}  // namespace

RedisConnection::RedisConnection(const RedisContext& context, RedisEndpoint endpoint, Role role)
    : Stream(context.loop, std::move(endpoint), context.server.tls),
      context_(context),
      role_(role),
      faults_((role == Role::kSentinel ? "Sentinel at " : "Redis at ") +
              Stream::endpoint().text()) {
  reconnect_.set(0);
}

RedisConnection::~RedisConnection() {
  // A worker that is told to stop at once still gets its last clicks out.
  pending_.clear();
  guarded(ngx_cycle->log, [this] { flush(); });
}

void RedisConnection::begin_connecting() {
  round_trip_.forget();
  reader_.reset(redisReaderCreate());
  if (!reader_) return fail("out of memory");
  const RedisAddress& address = context_.server.address;
  const bool sentinel = role_ == Role::kSentinel;
  const std::vector<std::string> auth =
      (sentinel ? address.sentinel_credentials : address.credentials).auth_command();
  if (!auth.empty()) send_handshake(auth, authentication_fault);
  if (!sentinel && address.database != 0) {
    send_handshake({"SELECT", std::to_string(address.database)}, error_text);
  }
  if (role_ == Role::kPrimary) send_handshake({"ROLE"}, role_fault);
  sentinel ? send_handshake({"PING"}, error_text)
           : send_handshake({"GET", std::string(kLinkKeyPrefix)}, probe_fault);
  open();
}

// The connection is ready when the last of these commands has been answered without a fault.
void RedisConnection::send_handshake(const std::vector<std::string>& command,
                                     std::string (*find_fault)(const redisReply&)) {
  const auto check = [this, find_fault](const redisReply* reply) {
    if (reply == nullptr) return;
    if (const std::string fault = find_fault(*reply); !fault.empty()) return fail(fault);
    if (!pending_.empty()) return;
    breaker_.close(context_.loop.clock.steady_ms());
    deadline_.cancel();
    faults_.recovered();
  };
  enqueue(std::vector<std::string_view>(command.begin(), command.end()), check,
          std::max(kRedisConnectMs, context_.timeout_ms));
}

bool RedisConnection::send(RedisCommand command, RedisCallback done) {
  if (!is_ready() || pending_.size() >= kMaxPending || unsent_bytes() > kMaxBufferedBytes) {
    return false;
  }
  enqueue(command, std::move(done), round_trip_.extend(context_.timeout_ms));
  return true;
}

void RedisConnection::enqueue(RedisCommand command, RedisCallback done, std::int64_t timeout_ms) {
  const std::int64_t now = context_.loop.clock.steady_ms();
  pending_.push_back({std::move(done), now, now + timeout_ms});
  try {
    write(format_command(command));
  } catch (...) {
    pending_.pop_back();  // or every later reply would go to the wrong caller
    throw;
  }
  if (!deadline_.is_set()) deadline_.set(timeout_ms);
}

void RedisConnection::on_bytes(std::string_view bytes) {
  partial_reply_bytes_ += bytes.size();
  if (partial_reply_bytes_ > kMaxBufferedBytes) return fail("a reply is larger than 8 MiB");
  redisReaderFeed(reader_.get(), bytes.data(), bytes.size());
  while (reader_) {
    void* parsed = nullptr;
    if (redisReaderGetReply(reader_.get(), &parsed) != REDIS_OK) {
      return fail("its replies are not in the Redis protocol");
    }
    if (parsed == nullptr) return;
    const std::unique_ptr<redisReply, decltype(&freeReplyObject)> reply(
        static_cast<redisReply*>(parsed), &freeReplyObject);
    if (pending_.empty()) return fail("it sent a reply that nobody asked for");
    partial_reply_bytes_ = 0;
    round_trip_.measured(context_.loop.clock.steady_ms() - pending_.front().sent_at_ms);
    const RedisCallback done = std::move(pending_.front().done);
    pending_.pop_front();
    if (is_ready() && !is_success(reply.get()) && !parse_redis_redirect(text_of(*reply))) {
      context_.loop.counters.backends[index_of(Tier::kRedis)].errors.add();
      faults_.fault(text_of(*reply));
      is_read_only_ |= text_of(*reply).starts_with("READONLY");
    }
    if (done) done(reply.get());
    if (is_read_only_ && pending_.empty() &&
        breaker_.should_leave_replica(context_.loop.clock.steady_ms())) {
      prefer_next_address();
      fail("it is a read-only replica");
    }
  }
}

// The queue's deadlines are in order, so one timer serves them all.
void RedisConnection::check_deadline() {
  if (pending_.empty()) return;
  const std::int64_t left = pending_.front().deadline_ms - context_.loop.clock.steady_ms();
  if (left > 0) return deadline_.set(left);
  fail("timed out");
}

void RedisConnection::fail(std::string_view cause) {
  EventLoop& loop = context_.loop;
  loop.counters.backends[index_of(Tier::kRedis)].errors.add();
  if (!is_ready()) prefer_next_address();
  reconnect_.set(breaker_.open(loop.clock.steady_ms(), loop.jitter));
  guarded(ngx_cycle->log, [&] { faults_.fault(cause); });
  disconnect();
}

void RedisConnection::retire() {
  breaker_.open(context_.loop.clock.steady_ms(), context_.loop.jitter);
  reconnect_.cancel();
  disconnect();
}

void RedisConnection::disconnect() {
  close();
  reader_.reset();
  partial_reply_bytes_ = 0;
  is_read_only_ = false;
  deadline_.cancel();
  while (!pending_.empty()) {
    const RedisCallback done = std::move(pending_.front().done);
    pending_.pop_front();
    if (done) guarded(ngx_cycle->log, [&] { done(nullptr); });
  }
}

}  // namespace edgelink
