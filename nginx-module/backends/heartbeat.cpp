#include "nginx-module/backends/heartbeat.hpp"

#include "nginx-module/lookup/preload.hpp"

namespace edgelink {

std::string heartbeat_json(std::string_view name, std::int64_t postgres_address, Zone& zone,
                           const Clock& clock, bool stopped) {
  const LogPosition& log = zone.log();
  const ZoneCounters& counters = zone.counters();
  const auto answers = [&](auto wanted) { return total_answers(counters, wanted); };
  const auto with_status = [&](unsigned wanted) {
    return answers([&](unsigned status, Source) { return status == wanted; });
  };

  std::string json = R"({"version":1,"reads_shards":true,"name":")" + std::string(name) + '"';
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
  add("time_ms", clock.unix_ms());
  const KnownCodes& known = zone.known_codes();
  json.append(R"(,"known_codes":{"status":")");
  json.append(KnownCodes::kStatusNames[index_of(known.status())]).append(1, '"');
  add("codes", known.codes());
  add("capacity", known.capacity());
  const Preload preload(zone);
  json.append(R"(},"preload":{"status":")");
  json.append(Preload::kStatusNames[index_of(preload.status())]).append(1, '"');
  add("links", zone.cache().stats().links);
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
  add("cached_links", zone.cache().stats().links);
  return json + "}}";
}

}  // namespace edgelink
