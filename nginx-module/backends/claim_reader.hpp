#pragma once

#include <functional>
#include <optional>

#include "common/redis_claim.hpp"
#include "nginx-module/backends/redis_client.hpp"
#include "nginx-module/lookup/log_position.hpp"

namespace edgelink {

// Reads the claim by which a service says whose Redis this is. The edge of a copy, or of another
// database, must write nothing there.
class ClaimReader {
 public:
  using Send = std::function<bool(RedisCommand, RedisCallback)>;

  ClaimReader(const BackendConfig& config, const LogPosition& log, Send send);

  bool has_read() const noexcept { return has_read_; }
  bool is_ours() const noexcept;
  // A zone that has yet to reach its database has no lineage, so it checks records by the claim's.
  bool vouches_for(std::int64_t timeline, std::int64_t seq) const noexcept {
    return is_ours() && (!claim_ || claim_->lineage.includes(timeline, seq));
  }

 private:
  void read();
  void on_reply(const redisReply& reply);
  bool is_of_another_database() const noexcept;

  const BackendConfig& config_;
  const LogPosition& log_;
  const Send send_;
  bool has_read_ = false;
  std::int64_t retry_ms_ = 1;
  std::optional<RedisClaim> claim_;
  int others_in_a_row_ = 0;
  FaultLog faults_{"redis"};
  Timer tick_{[this] { read(); }};
};

}  // namespace edgelink
