#include "nginx-module/backends/claim_reader.hpp"

#include <algorithm>
#include <array>

#include "common/redis_reply.hpp"

namespace edgelink {

ClaimReader::ClaimReader(const BackendConfig& config, const LogPosition& log, Send send)
    : config_(config), log_(log), send_(std::move(send)) {
  if (config.redis) tick_.set(retry_ms_);
}

// An edge that is cut off may still be on an ancestor of the service's timeline. One that has yet
// to reach its database, or is ahead of the service after a restart, can go only by the address.
bool ClaimReader::is_ours() const noexcept {
  if (!claim_) return has_read_;
  if (claim_->lineage.includes(log_.lineage.timeline(), 0)) return true;
  const auto is_listed = [this](const PostgresServer& server) {
    return claim_->addresses.contains(server.address);
  };
  return !is_strangers() && std::ranges::any_of(config_.postgres, is_listed);
}

bool ClaimReader::is_strangers() const noexcept {
  const std::int64_t database_id = log_.lineage.database_id();
  return database_id != 0 && database_id != claim_->lineage.database_id;
}

void ClaimReader::read() {
  constexpr std::int64_t kLongestRetryMs = 50;
  const std::array<std::string_view, 2> command{"GET", kRedisClaimKey};
  const bool is_sent = send_(command, [this](const redisReply* reply) {
    if (reply == nullptr || reply->type == REDIS_REPLY_ERROR) return;
    guarded(ngx_cycle->log, [&] { on_reply(*reply); });
  });
  retry_ms_ = std::min(retry_ms_ + 1, kLongestRetryMs);
  tick_.set(is_sent ? kRedisClaimRenewalMs : retry_ms_);
}

void ClaimReader::on_reply(const redisReply& reply) {
  // A start at a distance, or a service that is taking over after a restore, needs this long.
  constexpr int kQuietReadings = 6;
  has_read_ = true;
  claim_.reset();
  if (reply.type == REDIS_REPLY_STRING) claim_ = RedisClaim::parse(text_of(reply));
  refusals_ = is_ours() ? 0 : std::min(refusals_ + 1, kQuietReadings);
  if (refusals_ < kQuietReadings) return;
  if (log_.lineage.database_id() == 0) {
    return faults_.fault(
        "it is not used until PostgreSQL answers, as nothing shows that it serves this edge's "
        "database");
  }
  using enum ClaimWatch::Verdict;
  faults_.fault(explanation_of(is_strangers() ? kStrangers : kInUse));
}

}  // namespace edgelink
