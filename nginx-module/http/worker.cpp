#include "nginx-module/http/worker.hpp"

#include <unistd.h>

#include <cerrno>
#include <string>

#include "nginx-module/backends/heartbeat.hpp"
#include "nginx-module/backends/shutdown.hpp"
#include "nginx-module/http/shared_zone.hpp"

namespace edgelink {
namespace {

constexpr std::int64_t kHealthEveryMs = 1000;
constexpr std::int64_t kLookForSaveMs = 2;

std::uint32_t process_seed(const Zone& zone) {
  return static_cast<std::uint32_t>(hash_bytes(std::to_string(ngx_pid), zone.hash_seed()));
}

}  // namespace

Worker::Worker(const MainConfig& main)
    : config(main),
      zone_mapping(whole_mapping(*main.zone)),
      zone(zone_mapping.view(zone_memory(*main.zone)), filter_memory(main)),
      loop{{},
           Jitter(process_seed(zone)),
           zone.counters()[ngx_worker % zone.counters().size()],
           main.resolver,
           main.resolver_timeout},
      backends(loop, main.backends, zone, [this] { lookups.resume(); }),
      lookups(zone, loop.counters, loop.clock, backends, process_seed(zone) + 1),
      domains(main, loop.clock, backends),
      agents(main.clicks.extra_bots),
      poller_(
          loop, main.backends, zone, backends.postgres(),
          [this](std::string_view list) { domains.on_polled(list); },
          [this](bool revoked) {
            if (config.backends.may_refill_redis()) domains.copy_to_redis();
            loader_.wake();
            if (!revoked && announced_ready_) return;
            seq_to_announce_ = zone.log().cursor;
            announce_when_saved();
          }),
      loader_(loop, main.backends, zone, backends.postgres().pool(),
              [this] { return poller_.holds_lease(); }) {
  if (main.backends.redis) {
    clicks.emplace(loop, main.clicks, *main.backends.redis, click_ledger(main),
                   ClickShelf(*main.shelf_zone), backends.claim());
  }
  health_.set(kHealthEveryMs);
}

void Worker::stop() noexcept {
  // Takedowns wait for every edge that the service knows of, so one that stops says so. An edge
  // with a state on disk does not: it could restart, cut off, and serve a link that was taken down.
  if (current_ != nullptr && is_edge_stopping() &&
      access(current_->config.state_path.c_str(), F_OK) != 0 && errno == ENOENT) {
    guarded(ngx_cycle->log, [] { current_->send_heartbeat(true); });
  }
  delete std::exchange(current_, nullptr);
}

void Worker::report_health() {
  health_.set(kHealthEveryMs);
  if (ngx_exiting != 0) return;
  const std::int64_t until = loop.clock.steady_ms() + 2 * kHealthEveryMs;
  for (const Tier tier : {Tier::kRedis, Tier::kReplica, Tier::kPrimary}) {
    loop.counters.backends[index_of(tier)].open_until_ms =
        backends.is_breaker_open(tier) ? until : 0;
  }
  if (poller_.holds_lease()) send_heartbeat();
}

// `disable --wait` learns from heartbeats that a takedown has arrived, so one is sent as soon as it
// can say so. The process that writes the state has no way to wake this one.
void Worker::announce_when_saved() {
  const bool is_saved = zone.saved_seq() >= std::min(seq_to_announce_, zone.log().cursor.load());
  is_saved ? send_heartbeat() : announce_.set(kLookForSaveMs);
}

void Worker::send_heartbeat(bool stopped) {
  RedisClient* redis = backends.redis();
  if (redis == nullptr || (ngx_exiting != 0 && !stopped)) return;
  const std::string json =
      heartbeat_json(config.name, config.reach, config.backends.postgres.front().address, zone,
                     loop.clock, stopped);
  announced_ready_ |= redis->is_ready() && zone.log().is_ready();
  store_heartbeat(*redis, config.backends.redis->address.credentials.user, config.name, json);
}

}  // namespace edgelink
