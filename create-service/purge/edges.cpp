#include "create-service/purge/edges.hpp"

#include <algorithm>
#include <map>
#include <mutex>
#include <thread>
#include <utility>

#include "common/redis_keys.hpp"
#include "create-service/base/json.hpp"
#include "create-service/base/log.hpp"
#include "create-service/base/service.hpp"
#include "create-service/purge/log_cursor.hpp"
#include "create-service/purge/purge_metrics.hpp"
#include "create-service/store/redis_store.hpp"
#include "tools/cli/command.hpp"

namespace edgelink {
namespace {

// Long enough to see a live edge beat twice.
constexpr Duration kEdgeWatchTime{2500};

struct SharedEdgeTracker {
  explicit SharedEdgeTracker(Service&) {}

  std::mutex mutex;
  EdgeTracker tracker;
};

std::vector<EdgeStatus> track_heartbeats(Service& service,
                                         const std::map<std::string, std::string>& heartbeats) {
  auto& shared = service.get<SharedEdgeTracker>();
  const std::lock_guard lock(shared.mutex);
  return shared.tracker.update(heartbeats, current_time());
}

bool is_storable_edge_name(const std::string& name) {
  return printable(name) == name;
}

// Each row is written at most every 10 s.
void remember_edges(Service& service, const std::vector<EdgeStatus>& edges) {
  std::vector<std::string_view> names;
  std::vector<std::int64_t> database_ids;
  std::vector<std::int64_t> seqs;
  std::vector<Time> times;
  for (const EdgeStatus& edge : edges) {
    if (edge.silent || !edge.heartbeat || !edge.heartbeat->ready) continue;
    if (!is_storable_edge_name(edge.name)) continue;
    names.emplace_back(edge.name);
    database_ids.push_back(edge.heartbeat->database_id);
    seqs.push_back(edge.heartbeat->log_seq);
    times.push_back(edge.heard_at);
  }
  if (names.empty()) return;
  query_without_flush(service.get<Database>(), R"(
      INSERT INTO heard_edges (name, log_seq, heard_at)
      SELECT name, log_seq, heard_at
      FROM unnest($1::text[], $2::bigint[], $3::bigint[], $4::timestamptz[])
           AS edge (name, database_id, log_seq, heard_at)
      JOIN link_log_head USING (database_id)
      WHERE NOT EXISTS (SELECT FROM heard_edges
                        WHERE name = edge.name AND heard_at > edge.heard_at - interval '10 seconds')
      ORDER BY name
      ON CONFLICT (name) DO UPDATE SET log_seq = excluded.log_seq, heard_at = excluded.heard_at)",
                      {names, database_ids, seqs, times});
}

}  // namespace

std::vector<EdgeStatus> current_edges(Service& service) {
  Redis* redis = configured_redis(service);
  if (redis == nullptr) return {};
  RedisReply reply = redis->run({"HGETALL", std::string(kHeartbeatsKey)});
  std::map<std::string, std::string> heartbeats;
  for (std::size_t i = 0; i + 1 < reply.elements.size(); i += 2) {
    heartbeats.emplace(std::move(reply.elements[i].text), std::move(reply.elements[i + 1].text));
  }
  std::vector<EdgeStatus> edges = track_heartbeats(service, heartbeats);
  const Result heard = service.get<Database>().query(
      "SELECT name, log_seq, heard_at, database_id FROM heard_edges, link_log_head");
  for (const Row row : heard) {
    std::string name(row.text(0));
    if (heartbeats.contains(name)) continue;
    edges.push_back(
        {.name = std::move(name),
         .heartbeat =
             Heartbeat{.database_id = row.integer(3), .log_seq = row.integer(1), .ready = true},
         .heard_at = row.time(2),
         .watched_for = kEdgeWatchTime,
         .silent = true});
  }
  std::sort(edges.begin(), edges.end(),
            [](const EdgeStatus& a, const EdgeStatus& b) { return a.name < b.name; });
  return edges;
}

std::vector<EdgeStatus> observe_edges(Service& service) {
  const auto deadline = std::chrono::steady_clock::now() + kEdgeWatchTime;
  while (true) {
    std::vector<EdgeStatus> edges = current_edges(service);
    const bool all_seen = std::all_of(edges.begin(), edges.end(), [](const EdgeStatus& edge) {
      return edge.clock_skew.has_value();
    });
    if (all_seen || std::chrono::steady_clock::now() >= deadline) return edges;
    std::this_thread::sleep_for(Duration(100));
  }
}

bool forget_edge(Service& service, const std::string& name) {
  Redis* redis = configured_redis(service);
  if (redis == nullptr) return false;
  const bool in_redis = redis->run({"HDEL", std::string(kHeartbeatsKey), name}).integer == 1;
  if (!is_storable_edge_name(name)) return in_redis;
  const Result deleted =
      service.get<Database>().query("DELETE FROM heard_edges WHERE name = $1", {name});
  return in_redis || deleted.affected() == 1;
}

void review_edges(Service& service) {
  const Duration patience = service.settings().duration("forget_edges_after");
  double beating = 0;
  double silent = 0;
  const std::vector<EdgeStatus> edges = current_edges(service);
  remember_edges(service, edges);
  for (const EdgeStatus& edge : edges) {
    if (edge.watched_for < kEdgeWatchTime || current_time() - edge.heard_at < patience) {
      ++(edge.silent ? silent : beating);
    } else if (forget_edge(service, edge.name)) {
      log_warning("forgot a silent edge",
                  {{"edge", edge.name}, {"heard_at", format_rfc3339(edge.heard_at)}});
    }
  }
  known_edges.set({"beating"}, beating);
  known_edges.set({"silent"}, silent);
}

Json edge_json(const EdgeStatus& edge) {
  const Heartbeat heartbeat = edge.heartbeat.value_or(Heartbeat{});
  const char* state = heartbeat.ready ? "ready" : "starting";
  if (!edge.heartbeat) state = "unreadable";
  if (edge.silent) state = "silent";
  return {{"name", edge.name},
          {"state", state},
          {"heard_at", format_rfc3339(edge.heard_at)},
          {"database_id", heartbeat.database_id},
          {"log_seq", heartbeat.log_seq},
          {"log_lag_ms", heartbeat.log_lag_ms},
          {"clock_skew_ms", edge.clock_skew ? Json(edge.clock_skew->count()) : Json()},
          {"hit_rate", json_or_null(edge.hit_rate)},
          {"requests_per_second", json_or_null(edge.requests_per_second)},
          {"counters", heartbeat.counters}};
}

}  // namespace edgelink
