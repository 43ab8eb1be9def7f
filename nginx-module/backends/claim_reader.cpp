#include "nginx-module/backends/claim_reader.hpp"

#include <algorithm>
#include <array>

#include "common/redis_reply.hpp"

namespace edgelink {

ClaimReader::ClaimReader(const Clock& clock, const BackendConfig& config, const LogPosition& log,
                         Send send)
    : clock_(clock), config_(config), log_(log), send_(std::move(send)) {
  if (config.redis) tick_.set(retry_ms_);
}

bool ClaimReader::is_ours() const noexcept {
  return is_free_ || (claim_ && names_us());
}

// An edge that is cut off may still be on an ancestor of the service's timeline.
bool ClaimReader::names_us() const noexcept {
  if (log_.lineage.database_id() != 0) return claim_->lineage.includes(log_.lineage.timeline(), 0);
  return std::ranges::any_of(config_.postgres, [this](const PostgresServer& server) {
    return claim_->addresses.contains(server.address);
  });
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
  using enum ClaimWatch::Verdict;
  const bool is_first = !std::exchange(has_read_, true);
  claim_.reset();
  if (reply.type == REDIS_REPLY_STRING) claim_ = RedisClaim::parse(text_of(reply));
  const std::int64_t database_id = log_.lineage.database_id();
  if (claim_ && (names_us() || database_id == 0)) {
    watch_.reset();
    is_free_ = false;
    if (!names_us() && !is_first) {
      faults_.fault(
          "it is not used until PostgreSQL answers, as nothing shows that it serves this "
          "edge's database");
    }
    return;
  }
  const ClaimWatch::Verdict verdict = watch_.judge(claim_, database_id, clock_.steady_ms());
  is_free_ = verdict == kFree;
  if (verdict == kInUse || verdict == kStrangers) {
    faults_.fault(std::string(explanation_of(verdict)));
  }
}

}  // namespace edgelink
