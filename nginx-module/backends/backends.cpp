#include "nginx-module/backends/backends.hpp"

#include <algorithm>
#include <array>
#include <string>

#include "common/redis_keys.hpp"

namespace edgelink {
namespace {

constexpr int kRedisTtlJitterPercent = 10;
// How long a zone that began from its state may wait for its first poll.
constexpr std::int64_t kLeastCheckMs = 1000;
constexpr std::int64_t kMostCheckMs = 3000;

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
      postgres_(loop, config, zone.log()) {
  if (!config.redis) return;
  redis_.emplace(RedisContext{loop, *config.redis, config.redis_timeout_ms});
  for (const RedisServer& replica : config.redis_replicas) {
    redis_replicas_.emplace_back(RedisContext{loop, replica, config.redis_timeout_ms});
  }
  read_claim_.set(claim_retry_ms_);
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
    // A zone that has yet to reach its database has no lineage, so it goes by the claim's.
    const VersionedRecord& record = answer.record;
    const bool is_unproven =
        zone_.log().lineage.database_id() == 0 &&
        (!is_redis_ours() ||
         (claim_ && !claim_->lineage.includes(record.timeline, record.read_seq)));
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
      return client.is_on_first_attempt() || (client.is_ready() && !has_read_claim_);
    };
    if (connecting(*redis_) || std::ranges::any_of(redis_replicas_, connecting)) return true;
  }
  const bool awaits_log =
      zone_.is_unchecked()
          ? age_ms < std::clamp(config_.postgres_timeout_ms, kLeastCheckMs, kMostCheckMs)
          : age_ms < config_.postgres_timeout_ms && !zone_.log().is_ready();
  return awaits_log && postgres_.pool().accepts(Tier::kPrimary);
}

bool Backends::is_breaker_open(Tier tier) const noexcept {
  if (tier == Tier::kRedis) return redis_ && !redis_->is_ready() && !redis_->is_on_first_attempt();
  return postgres_.pool().has(tier) && !postgres_.pool().accepts(tier);
}

// An edge that is cut off may still be on an ancestor of the service's timeline. One that has yet
// to reach its database, or is ahead of the service after a restart, can go only by the address.
bool Backends::is_redis_ours() const noexcept {
  if (!claim_) return has_read_claim_;
  if (claim_->lineage.includes(zone_.log().lineage.timeline(), 0)) return true;
  const auto is_listed = [this](const PostgresServer& server) {
    return claim_->addresses.contains(server.address);
  };
  return !is_claim_foreign() && std::ranges::any_of(config_.postgres, is_listed);
}

// Whether it is known to be another database's, and not just another timeline's.
bool Backends::is_claim_foreign() const noexcept {
  const std::int64_t database_id = zone_.log().lineage.database_id();
  return database_id != 0 && database_id != claim_->lineage.database_id;
}

void Backends::read_claim() {
  constexpr std::int64_t kLongestRetryMs = 50;
  const std::array<std::string_view, 2> command{"GET", kRedisClaimKey};
  const RedisCallback on_reply = [this](const redisReply* reply) {
    if (is_success(reply)) guarded(ngx_cycle->log, [&] { on_claim(*reply); });
  };
  const bool is_sent = redis_->send(command, on_reply) || send_to_a_replica(command, on_reply);
  claim_retry_ms_ = std::min(claim_retry_ms_ + 1, kLongestRetryMs);
  read_claim_.set(is_sent ? kRedisClaimRenewalMs : claim_retry_ms_);
}

void Backends::on_claim(const redisReply& reply) {
  // Another's claim is no fault while a distant edge starts, or while a service takes over after a
  // restore. So only this many in a row are logged.
  constexpr int kInARow = 6;
  has_read_claim_ = true;
  claim_.reset();
  if (reply.type == REDIS_REPLY_STRING) claim_ = RedisClaim::parse(text_of(reply));
  others_claims_in_a_row_ = is_redis_ours() ? 0 : std::min(others_claims_in_a_row_ + 1, kInARow);
  if (others_claims_in_a_row_ < kInARow) return;
  if (zone_.log().lineage.database_id() == 0) {
    return claim_faults_.fault(
        "it is not used until PostgreSQL answers, as nothing shows that it serves this edge's "
        "database");
  }
  claim_faults_.fault(is_claim_foreign() ? kRedisOfAStranger : kRedisOfACopy);
}

}  // namespace edgelink
