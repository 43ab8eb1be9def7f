#include "nginx-module/backends/heartbeat.hpp"

#include <sys/mman.h>
#include <unistd.h>

#include <array>
#include <atomic>
#include <new>

#include "common/edge_user.hpp"
#include "nginx-module/lookup/preload.hpp"

namespace edgelink {
namespace {

struct Generation {
  std::uint32_t number;
  std::uint32_t name_hash;
};

// All workers of a master share this. A reload may replace the zone, so it has a page of its own.
std::atomic<Generation>* newest_generation = nullptr;
// A worker inherits the value that the master had when it forked.
Generation own_generation{};

}  // namespace

std::string heartbeat_json(std::string_view name, const EdgeReach& reach,
                           std::int64_t postgres_address, Zone& zone, const Clock& clock,
                           bool stopped) {
  const LogPosition& log = zone.log();
  const ZoneCounters& counters = zone.counters();
  const std::uint64_t links = zone.cache().stats().links;
  const auto answers = [&](auto wanted) { return total_answers(counters, wanted); };
  const auto with_status = [&](unsigned wanted) {
    return answers([&](unsigned status, Source) { return status == wanted; });
  };

  std::string json = R"({"version":1,"name":")" + std::string(name) + '"';
  json.append(R"(,"cdn":")").append(reach.cdn).append(1, '"');
  if (stopped) json.append(R"(,"stopped":true)");
  const auto add = [&](const char* member, auto number) {
    json.append(json.back() == '{' ? "\"" : ",\"").append(member).append("\":");
    json.append(std::to_string(number));
  };
  add("database_id", log.lineage.database_id());
  add("timeline", log.lineage.timeline());
  add("postgres_address", postgres_address);
  add("log_seq", zone.saved_seq());
  add("log_lag_ms", log.lag_ms(clock.steady_ms()));
  add("redirects_for_ms", reach.redirects_for_ms);
  add("time_ms", clock.unix_ms());
  const KnownCodes& known = zone.known_codes();
  json.append(R"(,"known_codes":{"status":")");
  json.append(KnownCodes::kStatusNames[index_of(known.status())]).append(1, '"');
  add("codes", known.codes());
  add("capacity", known.capacity());
  const Preload preload(zone);
  json.append(R"(},"preload":{"status":")");
  json.append(Preload::kStatusNames[index_of(preload.status())]).append(1, '"');
  add("links", links);
  add("zone_bytes", zone.bytes());
  add("bytes_per_link", preload.bytes_per_link());
  json.append("}");
  json.append(log.is_ready() ? R"(,"ready":true)" : R"(,"ready":false)").append(R"(,"counters":{)");
  add("requests", answers([](unsigned, Source) { return true; }));
  add("hits", answers([](unsigned, Source source) { return source == Source::kShm; }));
  add("redirects", answers([](unsigned status, Source) { return is_redirect_status(status); }));
  add("not_found", with_status(404));
  add("gone", with_status(410));
  add("unavailable", with_status(503));
  add("clicks_dropped", total_of(counters, &WorkerCounters::clicks_dropped));
  add("cached_links", links);
  return json + "}}";
}

void store_heartbeat(RedisClient& redis, std::string_view redis_user, std::string_view name,
                     std::string_view json) {
  const std::string_view user = edge_of_user(redis_user);
  const std::string key = heartbeats_key(user);
  redis.send(std::array<std::string_view, 4>{"HSET", key, name, json}, {});
  // Each time, since Redis may have lost the set.
  if (!user.empty()) redis.send(std::array<std::string_view, 3>{"SADD", kEdgeUsersKey, user}, {});
}

void note_new_configuration(std::string_view edge_name) noexcept {
  if (newest_generation == nullptr) {
    void* page = mmap(nullptr, sizeof *newest_generation, PROT_READ | PROT_WRITE,
                      MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    if (page == MAP_FAILED) return;
    newest_generation = new (page) std::atomic<Generation>;
  }
  own_generation = {own_generation.number + 1,
                    static_cast<std::uint32_t>(hash_bytes(edge_name, 0))};
  *newest_generation = own_generation;
}

bool is_edge_stopping() noexcept {
  if (newest_generation == nullptr) return false;
  const Generation newest = *newest_generation;
  const bool is_reloading =
      newest.number != own_generation.number && newest.name_hash == own_generation.name_hash;
  // During a binary upgrade two masters run, and NGINX keeps the older one's id in this file.
  const auto* core =
      reinterpret_cast<const ngx_core_conf_t*>(ngx_cycle->conf_ctx[ngx_core_module.index]);
  return !is_reloading && access(reinterpret_cast<const char*>(core->oldpid.data), F_OK) != 0;
}

}  // namespace edgelink
