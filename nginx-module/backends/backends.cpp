#include "nginx-module/backends/backends.hpp"

#include <algorithm>
#include <array>
#include <string>

#include "common/redis_keys.hpp"

namespace edgelink {
namespace {

constexpr int kRedisTtlJitterPercent = 10;
// How long a zone that began from its state may wait for its first poll. Connecting takes about
// ten round trips, which is 3 s at the greatest distance.
constexpr std::int64_t kLongestCheckMs = 5000;

Answer answer_in(LinkKey key, const redisReply* reply) noexcept {
  if (reply == nullptr) return {Answer::Kind::kFailed};
  if (reply->type == REDIS_REPLY_NIL) return {Answer::Kind::kAbsent};
  if (reply->type == REDIS_REPLY_ERROR && !text_of(*reply).starts_with("WRONGTYPE")) {
    return {Answer::Kind::kFailed};
  }
  const std::optional<VersionedRecord> record = decode_record(key, text_of(*reply));
  return record ? Answer{Answer::Kind::kRecord, Tier::kRedis, *record}
                : Answer{Answer::Kind::kCorrupt};
}

}  // namespace

Backends::Backends(EventLoop& loop, const BackendConfig& config, Zone& zone,
                   std::function<void()> resume_lookups)
    : loop_(loop),
      config_(config),
      zone_(zone),
      started_at_ms_(loop.clock.steady_ms()),
      resume_(std::move(resume_lookups)),
      claim_(config, zone.log(),
             [this](RedisCommand command, const RedisCallback& done) {
               return redis_->send(command, done) || send_to_a_replica(command, done);
             }),
      postgres_(loop, config, zone.log()) {
  if (!config.redis) return;
  redis_.emplace(RedisContext{loop, *config.redis, config.redis_timeout_ms});
  for (const RedisServer& replica : config.redis_replicas) {
    redis_replicas_.emplace_back(RedisContext{loop, replica, config.redis_timeout_ms});
  }
}

Transport::Asked Backends::ask(Tier tier, Question& question) noexcept {
  Asked asked = Asked::kUnavailable;
  guarded(ngx_cycle->log, [&] {
    asked = tier == Tier::kRedis ? ask_redis(question) : postgres_.ask(tier, question);
  });
  return asked;
}

Transport::Asked Backends::ask_redis(Question& question) {
  if (!redis_) return Asked::kNoSuchTier;
  const std::string name = redis_link_key(question.key());
  const std::array<std::string_view, 2> command{"GET", name};
  const RedisCallback on_reply = [this, &question](const redisReply* reply) {
    const Answer answer = answer_in(question.key(), reply);
    const bool is_unproven = zone_.log().lineage.database_id() == 0 &&
                             !claim_.vouches_for(answer.record.timeline, answer.record.read_seq);
    question.answer(is_unproven ? Answer{Answer::Kind::kFailed} : answer);
  };
  const bool is_sent = send_to_a_replica(command, on_reply) || redis_->send(command, on_reply);
  return is_sent ? Asked::kYes : Asked::kUnavailable;
}

bool Backends::read_redis(RedisCommand command, const RedisCallback& done) {
  return redis() != nullptr && (send_to_a_replica(command, done) || redis_->send(command, done));
}

bool Backends::send_to_a_replica(RedisCommand command, const RedisCallback& done) {
  for (std::size_t tried = 0; tried < redis_replicas_.size(); ++tried) {
    RedisClient& replica = redis_replicas_[next_redis_replica_++ % redis_replicas_.size()];
    if (replica.send(command, done)) return true;
  }
  return false;
}

void Backends::refill(LinkKey key, const VersionedRecord& record, bool overwrite) noexcept {
  if (redis() == nullptr || !config_.may_refill_redis()) return;
  guarded(ngx_cycle->log, [&] {
    const std::string name = redis_link_key(key);
    const std::string value = encode_record(key, record);
    const std::string ttl =
        std::to_string(loop_.jitter.shorten(config_.redis_ttl_ms, kRedisTtlJitterPercent));
    // The service may have written a newer record since Redis missed, which NX keeps.
    const std::array<std::string_view, 6> command{"SET", name, value, "PX", ttl, "NX"};
    redis_->send(RedisCommand(command).first(overwrite ? 5 : 6), {});
  });
}

// A new worker has no connections yet. Unless its lookups wait for them, every reload sends its
// first misses past Redis to the primary.
bool Backends::is_starting() const noexcept {
  const std::int64_t age_ms = loop_.clock.steady_ms() - started_at_ms_;
  if (age_ms < config_.redis_timeout_ms && redis_) {
    const auto connecting = [this](const RedisClient& client) {
      return client.is_on_first_attempt() || (client.is_ready() && !claim_.has_read());
    };
    if (connecting(*redis_) || std::ranges::any_of(redis_replicas_, connecting)) return true;
  }
  return age_ms < config_.postgres_timeout_ms && !zone_.log().is_ready() &&
         postgres_.pool().accepts(Tier::kPrimary);
}

bool Backends::awaits_first_poll() const noexcept {
  return zone_.is_unchecked() && loop_.clock.steady_ms() - started_at_ms_ < kLongestCheckMs &&
         postgres_.pool().accepts(Tier::kPrimary);
}

bool Backends::is_breaker_open(Tier tier) const noexcept {
  if (tier == Tier::kRedis) return redis_ && !redis_->is_ready() && !redis_->is_on_first_attempt();
  return postgres_.pool().has(tier) && !postgres_.pool().accepts(tier);
}

}  // namespace edgelink
