#include "nginx-module/backends/claim_reader.hpp"

#include <algorithm>
#include <array>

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
  return !is_of_another_database() && std::ranges::any_of(config_.postgres, is_listed);
}

bool ClaimReader::is_of_another_database() const noexcept {
  const std::int64_t database_id = log_.lineage.database_id();
  return database_id != 0 && database_id != claim_->lineage.database_id;
}

void ClaimReader::read() {
  constexpr std::int64_t kLongestRetryMs = 50;
  const std::array<std::string_view, 2> command{"GET", kRedisClaimKey};
  const bool is_sent = send_(command, [this](const redisReply* reply) {
    if (is_success(reply)) guarded(ngx_cycle->log, [&] { on_reply(*reply); });
  });
  retry_ms_ = std::min(retry_ms_ + 1, kLongestRetryMs);
  tick_.set(is_sent ? kRedisClaimRenewalMs : retry_ms_);
}

void ClaimReader::on_reply(const redisReply& reply) {
  // Another's claim is no fault while a distant edge starts, or while a service takes over after a
  // restore. So it is logged only once it has been read this many times in a row.
  constexpr int kInARow = 6;
  has_read_ = true;
  claim_.reset();
  if (reply.type == REDIS_REPLY_STRING) claim_ = RedisClaim::parse(text_of(reply));
  others_in_a_row_ = is_ours() ? 0 : std::min(others_in_a_row_ + 1, kInARow);
  if (others_in_a_row_ < kInARow) return;
  if (log_.lineage.database_id() == 0) {
    return faults_.fault(
        "it is not used until PostgreSQL answers, as nothing shows that it serves this edge's "
        "database");
  }
  faults_.fault(is_of_another_database() ? kRedisOfAStranger : kRedisOfACopy);
}

}  // namespace edgelink
