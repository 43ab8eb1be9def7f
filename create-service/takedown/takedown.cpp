#include "create-service/takedown/takedown.hpp"

#include <algorithm>
#include <utility>

#include "common/link_record.hpp"
#include "common/redis_keys.hpp"
#include "create-service/base/json.hpp"
#include "create-service/cdn/cdns.hpp"
#include "create-service/links/domains/domains.hpp"
#include "create-service/links/link_json.hpp"

namespace edgelink {
namespace {

Json text_or_null(const std::string& text) {
  return text.empty() ? Json() : Json(text);
}

}  // namespace

std::vector<CdnProgress> Takedowns::cdn_progress(const std::string& domain,
                                                 const std::vector<std::string>& codes,
                                                 std::int64_t seq) const {
  std::vector<CdnProgress> progress = purge_progress(database, domain, codes, seq);
  // A CDN is in the database only once a worker has started for it.
  for (const Cdn& cdn : cdns.all) {
    const bool serves =
        cdn.domains.empty() || std::count(cdn.domains.begin(), cdn.domains.end(), domain) != 0;
    if (serves && std::none_of(progress.begin(), progress.end(),
                               [&](const CdnProgress& known) { return known.name == cdn.name; })) {
      progress.push_back({.name = cdn.name, .kind = cdn.kind, .state = "pending"});
    }
  }
  return progress;
}

Json cdn_progress_json(const CdnProgress& cdn) {
  return {{"name", cdn.name},
          {"kind", cdn.kind},
          {"state", cdn.state},
          {"error", cdn.state == "done" ? Json() : text_or_null(cdn.error)}};
}

bool Takedown::is_complete() const {
  const auto is_done = [](const auto& layer) { return layer.state == "done"; };
  if (redis_state == "unreachable" || (edges.empty() && is_recent)) return false;
  return std::all_of(edges.begin(), edges.end(), is_done) &&
         std::all_of(cdns.begin(), cdns.end(), is_done);
}

Takedown Takedowns::inspect(Link link) const {
  // Read after the link, so that the position is never older than the state shown.
  const LatestRevocation latest = latest_revocation(database, link.key(), purge_delay);
  Takedown takedown{.link = std::move(link),
                    .seq = latest.seq,
                    .is_recent = latest.is_recent,
                    .redis_state = "not_configured"};
  if (redis != nullptr) {
    try {
      inspect_redis_and_edges(latest.database_id, takedown);
      takedown.redis_state = "done";
    } catch (const RedisError& error) {
      takedown.redis_state = "unreachable";
      takedown.redis_error = error.what();
    }
  }
  takedown.cdns = cdn_progress(takedown.link.domain, {takedown.link.code}, takedown.seq);
  return takedown;
}

Json takedown_json(const Takedown& takedown, const Domains& domains, bool admin) {
  Json edges = Json::array();
  for (const auto& [edge, state] : takedown.edges) {
    edges.push_back({{"name", admin ? edge.name : std::to_string(edges.size() + 1)},
                     {"state", state},
                     {"log_seq", edge.heartbeat ? edge.heartbeat->log_seq : 0},
                     {"heard_at", format_rfc3339(edge.heard_at)}});
  }
  Json cdns = Json::array();
  for (const CdnProgress& cdn : takedown.cdns) {
    cdns.push_back(cdn_progress_json(admin ? cdn : CdnProgress{cdn.kind, cdn.kind, cdn.state}));
  }
  const Json link = link_json(takedown.link, domains);
  Json database = Json::object();
  for (const char* name : {"state", "disabled_at", "disabled_by", "disabled_reason", "revision",
                           "edited_at", "erased_at"}) {
    database[name] = link.value(name, Json());
  }
  return {{"code", link.at("code")},
          {"short_url", link.at("short_url")},
          {"complete", takedown.is_complete()},
          {"seq", takedown.seq},
          {"database", database},
          {"redis",
           {{"state", takedown.redis_state},
            {"error", admin ? text_or_null(takedown.redis_error) : Json()}}},
          {"edges", edges},
          {"cdns", cdns}};
}

void Takedowns::inspect_redis_and_edges(std::int64_t database_id, Takedown& takedown) const {
  const LinkKey key = takedown.link.key();
  const RedisReply value = redis->run({"GET", redis_link_key(key)});
  const auto record = decode_record(key, value.text);
  // Edges pass over a value that is not a current record, but it may still hold an erased target.
  if (!value.is_nil() && (!record || record->read_seq < takedown.seq)) records.write({&key, 1});

  for (EdgeStatus& edge : edges.current()) {
    const Heartbeat heartbeat = edge.heartbeat.value_or(Heartbeat{});
    if (heartbeat.database_id != 0 && heartbeat.database_id != database_id) continue;
    std::string_view state = edge.silent ? "silent" : "pending";
    if (heartbeat.ready && heartbeat.log_seq >= takedown.seq) state = "done";
    takedown.edges.push_back({std::move(edge), state});
  }
}

}  // namespace edgelink
