#include "create-service/purge/takedown.hpp"

#include <algorithm>
#include <utility>

#include "common/link_record.hpp"
#include "common/redis_keys.hpp"
#include "create-service/base/json.hpp"
#include "create-service/links/domains.hpp"
#include "create-service/links/link_json.hpp"
#include "create-service/purge/cdns.hpp"

namespace edgelink {
namespace {

Json text_or_null(const std::string& text) {
  return text.empty() ? Json() : Json(text);
}

}  // namespace

std::vector<CdnProgress> Takedowns::cdn_progress(const std::string& domain,
                                                 const std::vector<std::string>& codes,
                                                 std::int64_t seq) const {
  const Result rows = database.query(R"(
      SELECT name, kind, last_error,
             CASE WHEN c.seq < $3 THEN 'pending'
                  ELSE coalesce((SELECT (ARRAY['pending', 'purged', 'confirming'])[min(step)]
                                 FROM purge_queue WHERE consumer = cdn.consumer AND domain = $1
                                   AND code = ANY ($2::text[])), 'done') END
      FROM purge_cdns cdn JOIN log_cursors c USING (consumer)
      WHERE NOT retired AND cdn_purges(cdn, 'disable', $1) ORDER BY name)",
                                     {domain, codes, seq});
  std::vector<CdnProgress> progress;
  for (const Row row : rows) {
    progress.push_back({.name = std::string(row.text(0)),
                        .kind = std::string(row.text(1)),
                        .state = std::string(row.text(3)),
                        .error = std::string(row.text(2))});
  }
  // One that is configured here but has not been enrolled yet.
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
  const Result log = database.query(
      R"(
      SELECT coalesce(latest.seq, pruned_through), database_id,
             coalesce(logged_at > now() - $3::interval, false)
      FROM link_log_head, (SELECT max(seq) AS seq, max(logged_at) AS logged_at FROM (
                             SELECT seq, logged_at FROM link_changes
                             WHERE domain = $1 AND code = $2
                               AND kind IN ('disable', 'restore', 'purge')
                             OFFSET 0) changes) latest)",
      {link.domain, link.code, purge_delay});
  Takedown takedown{.link = std::move(link),
                    .seq = log[0].integer(0),
                    .is_recent = log[0].boolean(2),
                    .redis_state = "not_configured"};
  if (redis != nullptr) {
    try {
      inspect_redis_and_edges(log[0].integer(1), takedown);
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
  for (const char* name : {"state", "disabled_at", "disabled_by", "disabled_reason"}) {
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
  // A record that cannot be decoded, as one from release 1.0.0, may still hold an erased target.
  if (record ? record->read_seq < takedown.seq : !value.is_nil()) records.write({&key, 1});

  for (EdgeStatus& edge : edges.current()) {
    const Heartbeat heartbeat = edge.heartbeat.value_or(Heartbeat{});
    if (heartbeat.database_id != 0 && heartbeat.database_id != database_id) continue;
    std::string_view state = edge.silent ? "silent" : "pending";
    if (heartbeat.ready && heartbeat.log_seq >= takedown.seq) state = "done";
    takedown.edges.push_back({std::move(edge), state});
  }
}

}  // namespace edgelink
