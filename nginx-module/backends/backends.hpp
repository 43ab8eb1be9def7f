#pragma once

#include <deque>
#include <functional>
#include <optional>

#include "nginx-module/backends/claim_reader.hpp"
#include "nginx-module/backends/postgres_links.hpp"
#include "nginx-module/backends/redis_client.hpp"
#include "nginx-module/lookup/zone.hpp"

namespace edgelink {

// One worker's connections for lookups: the Transport on NGINX's event loop.
class Backends final : public Transport {
 public:
  Backends(EventLoop& loop, const BackendConfig& config, Zone& zone,
           std::function<void()> resume_lookups);

  Asked ask(Tier tier, Question& question) noexcept override;
  void refill(LinkKey key, const VersionedRecord& record, bool overwrite) noexcept override;
  bool is_starting() const noexcept override;
  void resume_after(std::int64_t delay_ms) noexcept override { resume_.set_within(delay_ms); }

  // The Redis that takes writes; null if there is none, or if it is not known to be ours.
  RedisClient* redis() noexcept { return claim_.is_ours() ? &*redis_ : nullptr; }
  const ClaimReader& claim() const noexcept { return claim_; }
  // As redis()->send(), but to a replica if one answers.
  bool read_redis(RedisCommand command, const RedisCallback& done);
  PostgresLinks& postgres() noexcept { return postgres_; }
  // Whether the zone began from its state, and a poll that would check it is in sight.
  bool awaits_first_poll() const noexcept;
  // Whether the tier is configured but cannot be asked.
  bool is_breaker_open(Tier tier) const noexcept;
  // What distance adds to a lookup: a round trip for each tier, and one behind another statement.
  std::int64_t patience_ms() const noexcept { return 4 * postgres_.pool().round_trip_ms(); }

 private:
  Asked ask_redis(Question& question);
  bool send_to_a_replica(RedisCommand command, const RedisCallback& done);

  EventLoop& loop_;
  const BackendConfig& config_;
  const Zone& zone_;
  const std::int64_t started_at_ms_;
  Timer resume_;
  std::optional<RedisClient> redis_;
  std::deque<RedisClient> redis_replicas_;
  std::size_t next_redis_replica_ = 0;
  ClaimReader claim_;
  PostgresLinks postgres_;
};

}  // namespace edgelink
