#include "nginx-module/backends/heartbeat.hpp"

#include <array>

#include "common/edge_user.hpp"
#include "nginx-module/lookup/preload.hpp"

namespace edgelink {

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

}  // namespace edgelink
