#include "create-service/takedown/edges.hpp"

#include <algorithm>
#include <map>
#include <mutex>
#include <optional>
#include <thread>
#include <utility>

#include "common/redis_keys.hpp"
#include "create-service/base/json.hpp"
#include "create-service/base/log.hpp"
#include "create-service/base/printable.hpp"
#include "create-service/cdn/purge_metrics.hpp"
#include "create-service/postgres/losses.hpp"
#include "create-service/takedown/heard_edges.hpp"

namespace edgelink {
namespace {

// Long enough to see a live edge beat twice.
constexpr Duration kEdgeWatchTime{2500};

bool is_storable_edge_name(const std::string& name) {
  return printable(name) == name;
}

// Heartbeats without a database's id, and those of edges that are leaving, are not worth keeping.
std::vector<HeardEdge> working_edges(const std::vector<EdgeStatus>& edges) {
  std::vector<HeardEdge> working;
  for (const EdgeStatus& edge : edges) {
    const Heartbeat beat = edge.heartbeat.value_or(Heartbeat{});
    if (edge.silent || !beat.ready || beat.stopped || !is_storable_edge_name(edge.name)) continue;
    working.push_back({edge.name, beat.database_id, beat.log_seq, edge.heard_at});
  }
  return working;
}

}  // namespace

std::vector<EdgeStatus> Edges::current() {
  std::vector<EdgeStatus> edges = read_all();
  std::erase_if(edges, [](const EdgeStatus& edge) { return edge.signed_off; });
  return edges;
}

std::map<std::string, std::string> Edges::read_heartbeats() const {
  if (redis_ == nullptr) return {};
  RedisReply reply = redis_->run({"HGETALL", std::string(kHeartbeatsKey)});
  std::map<std::string, std::string> heartbeats;
  for (std::size_t i = 0; i + 1 < reply.elements.size(); i += 2) {
    heartbeats.emplace(std::move(reply.elements[i].text), std::move(reply.elements[i + 1].text));
  }
  return heartbeats;
}

std::vector<EdgeStatus> Edges::read_all() {
  if (redis_ == nullptr) return {};
  const std::map<std::string, std::string> heartbeats = read_heartbeats();
  std::unique_lock lock(mutex_);
  std::vector<EdgeStatus> edges = tracker_.update(heartbeats, current_time());
  lock.unlock();
  for (HeardEdge& heard : heard_edges(database_, current_time())) {
    if (heartbeats.contains(heard.name)) continue;
    edges.push_back(
        {.name = std::move(heard.name),
         .heartbeat =
             Heartbeat{.database_id = heard.database_id, .log_seq = heard.log_seq, .ready = true},
         .heard_at = heard.heard_at,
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

Edges::Roll Edges::roll() const {
  Roll roll;
  for (HeardEdge& heard : heard_edges(database_, current_time())) {
    roll.database_id = heard.database_id;
    roll.names.push_back(std::move(heard.name));
  }
  if (roll.names.empty()) roll.database_id = read_database_id(database_);
  return roll;
}

std::int64_t Edges::applied_by_all(const Roll& roll) const {
  const std::map<std::string, std::string> heartbeats = read_heartbeats();
  const auto is_heard = [&](const std::string& name) { return heartbeats.contains(name); };
  if (!std::ranges::all_of(roll.names, is_heard)) return 0;
  std::optional<std::int64_t> oldest;
  for (const auto& [name, text] : heartbeats) {
    const Heartbeat beat = parse_heartbeat(text).value_or(Heartbeat{});
    if (beat.database_id != 0 && beat.database_id != roll.database_id) continue;
    if (!beat.ready) return 0;
    oldest = std::min(oldest.value_or(beat.log_seq), beat.log_seq);
  }
  return oldest.value_or(0);
}

bool Edges::forget(const std::string& name) {
  if (redis_ == nullptr) return false;
  // PostgreSQL first, because a row there without a heartbeat counts as a silent edge.
  const bool in_postgres = is_storable_edge_name(name) && forget_heard_edge(database_, name);
  return redis_->run({"HDEL", std::string(kHeartbeatsKey), name}).integer == 1 || in_postgres;
}

void Edges::review(Duration patience) {
  double beating = 0;
  double silent = 0;
  const std::vector<EdgeStatus> edges = read_all();
  remember_edges(database_, working_edges(edges));
  for (const EdgeStatus& edge : edges) {
    // A clock that has jumped ahead makes every silence seem long.
    const bool is_gone =
        edge.watched_for >= kEdgeWatchTime && current_time() - edge.heard_at >= patience &&
        database_.query("SELECT trusted_now()")[0].time(0) - edge.heard_at >= patience;
    if (edge.signed_off) {
      if (forget(edge.name)) log_info("an edge signed off", {{"edge", edge.name}});
    } else if (!is_gone) {
      ++(edge.silent ? silent : beating);
    } else if (forget(edge.name)) {
      report_loss(database_, Loss::kEdges, edge.name);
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
