#include "create-service/purge/edges.hpp"

#include <algorithm>
#include <map>
#include <mutex>
#include <thread>
#include <utility>

#include "common/redis_keys.hpp"
#include "create-service/base/json.hpp"
#include "create-service/base/log.hpp"
#include "create-service/base/printable.hpp"
#include "create-service/purge/log_cursor.hpp"
#include "create-service/purge/purge_metrics.hpp"

namespace edgelink {
namespace {

// Long enough to see a live edge beat twice.
constexpr Duration kEdgeWatchTime{2500};

bool is_storable_edge_name(const std::string& name) {
  return printable(name) == name;
}

// Each row is written at most every 10 s.
void remember_edges(Database& database, const std::vector<EdgeStatus>& edges) {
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
  query_without_flush(database, R"(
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

std::vector<EdgeStatus> Edges::current() {
  if (redis_ == nullptr) return {};
  RedisReply reply = redis_->run({"HGETALL", std::string(kHeartbeatsKey)});
  std::map<std::string, std::string> heartbeats;
  for (std::size_t i = 0; i + 1 < reply.elements.size(); i += 2) {
    heartbeats.emplace(std::move(reply.elements[i].text), std::move(reply.elements[i + 1].text));
  }
  std::unique_lock lock(mutex_);
  std::vector<EdgeStatus> edges = tracker_.update(heartbeats, current_time());
  lock.unlock();
  const Result heard = database_.query(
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

std::vector<EdgeStatus> Edges::observe() {
  const auto deadline = std::chrono::steady_clock::now() + kEdgeWatchTime;
  while (true) {
    std::vector<EdgeStatus> edges = current();
    const bool all_seen = std::all_of(edges.begin(), edges.end(), [](const EdgeStatus& edge) {
      return edge.clock_skew.has_value();
    });
    if (all_seen || std::chrono::steady_clock::now() >= deadline) return edges;
    std::this_thread::sleep_for(Duration(100));
  }
}

bool Edges::forget(const std::string& name) {
  if (redis_ == nullptr) return false;
  const bool in_redis = redis_->run({"HDEL", std::string(kHeartbeatsKey), name}).integer == 1;
  if (!is_storable_edge_name(name)) return in_redis;
  const Result deleted = database_.query("DELETE FROM heard_edges WHERE name = $1", {name});
  return in_redis || deleted.affected() == 1;
}

void Edges::review(Duration patience) {
  double beating = 0;
  double silent = 0;
  const std::vector<EdgeStatus> edges = current();
  remember_edges(database_, edges);
  for (const EdgeStatus& edge : edges) {
    if (edge.watched_for < kEdgeWatchTime || current_time() - edge.heard_at < patience) {
      ++(edge.silent ? silent : beating);
    } else if (forget(edge.name)) {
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
