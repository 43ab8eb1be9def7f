#pragma once

#include <functional>
#include <optional>

#include "common/redis_claim.hpp"
#include "nginx-module/backends/fault_log.hpp"
#include "nginx-module/backends/redis_client.hpp"
#include "nginx-module/lookup/log_position.hpp"

namespace edgelink {

// Reads whose Redis this is, so that the edge of a copy or of a stranger writes nothing there, and
// an edge that has yet to reach its database believes nothing of theirs.
class ClaimReader {
 public:
  using Send = std::function<bool(RedisCommand, RedisCallback)>;

  ClaimReader(const BackendConfig& config, const LogPosition& log, Send send);

  bool has_read() const noexcept { return has_read_; }
  bool is_ours() const noexcept;
  // For an edge that has yet to reach its database, and so has no lineage of its own.
  bool vouches_for(std::int64_t timeline, std::int64_t seq) const noexcept {
    return is_ours() && (!claim_ || claim_->lineage.includes(timeline, seq));
  }

 private:
  void read();
  void on_reply(const redisReply& reply);
  bool is_strangers() const noexcept;

  const BackendConfig& config_;
  const LogPosition& log_;
  const Send send_;
  bool has_read_ = false;
  std::int64_t retry_ms_ = 1;
  std::optional<RedisClaim> claim_;
  int refusals_ = 0;
  FaultLog faults_{"redis"};
  Timer tick_{[this] { read(); }};
};

}  // namespace edgelink
