#include "nginx-module/http/domain_keeper.hpp"

#include <algorithm>
#include <array>
#include <string>

#include "common/hash.hpp"
#include "common/redis_keys.hpp"
#include "common/text.hpp"
#include "nginx-module/http/shared_zone.hpp"

namespace edgelink {
namespace {

constexpr std::int64_t kAskRedisEveryMs = 100;
constexpr std::int64_t kLogHostEveryMs = 60'000;

}  // namespace

DomainKeeper::DomainKeeper(const MainConfig& config, const Clock& clock, Backends& backends)
    : table(zone_memory(*config.domain_zone)),
      clock_(clock),
      backends_(backends),
      redis_ttl_ms_(std::max(config.backends.redis_ttl_ms, 2 * kDomainListRefreshMs)) {}

void DomainKeeper::on_polled(std::string_view list) {
  if (list != table.list()) copy_due_at_ms_ = 0;
  if (!table.publish(list)) {
    return faults_.fault("the list is not used, as it has over " +
                         std::to_string(kMaxDomainListBytes) + " bytes");
  }
  has_polled_ = true;
}

void DomainKeeper::copy_to_redis() {
  RedisClient* redis = backends_.redis();
  if (redis == nullptr || !has_polled_ || clock_.steady_ms() < copy_due_at_ms_ || !table.refresh())
    return;
  const std::string ttl = std::to_string(redis_ttl_ms_);
  const std::array<std::string_view, 5> command{"SET", kDomainListKey, table.list(), "PX", ttl};
  if (redis->send(command, {})) copy_due_at_ms_ = clock_.steady_ms() + kDomainListRefreshMs;
}

bool DomainKeeper::is_list_coming() {
  // The first poll is usually moments away, and the copy in Redis may be older.
  if (backends_.is_starting()) return true;
  if (!is_asking_ && clock_.steady_ms() >= ask_due_at_ms_) ask_redis();
  const PostgresPool& pool = backends_.postgres().pool();
  return is_asking_ || pool.accepts(Tier::kPrimary) || pool.accepts(Tier::kReplica);
}

void DomainKeeper::log_unknown(std::string_view host) {
  std::int64_t& quiet_until_ms = quiet_until_ms_[hash_bytes(host, 0) % quiet_until_ms_.size()];
  if (clock_.steady_ms() < quiet_until_ms) return;
  quiet_until_ms = clock_.steady_ms() + kLogHostEveryMs;
  const std::string name = percent_encoded(host.substr(0, kMaxDomainBytes));
  log_line(NGX_LOG_ERR, ngx_cycle->log,
           "the host \"" + name +
               "\" gets no links, as it is no short domain; if it is yours, run "
               "`edgelink domains add https://" +
               name + " --alias-of DOMAIN`");
}

void DomainKeeper::ask_redis() {
  const std::array<std::string_view, 2> command{"GET", kDomainListKey};
  is_asking_ = backends_.read_redis(command, [this](const redisReply* reply) {
    is_asking_ = false;
    ask_due_at_ms_ = clock_.steady_ms() + kAskRedisEveryMs;
    if (reply == nullptr || reply->type != REDIS_REPLY_STRING) return;
    guarded(ngx_cycle->log, [&] {
      if (!table.refresh()) table.publish(text_of(*reply));
    });
  });
}

}  // namespace edgelink
