#include "create-service/purge/edges.hpp"

#include <algorithm>
#include <mutex>
#include <thread>

#include "common/redis_keys.hpp"
#include "create-service/purge/purge_metrics.hpp"
#include "create-service/runtime/json.hpp"
#include "create-service/runtime/log.hpp"
#include "create-service/runtime/service.hpp"
#include "create-service/store/redis_store.hpp"

namespace edgelink {
namespace {

// Long enough to see a live edge beat twice.
constexpr Duration kEdgeWatchTime{2500};

struct SharedEdgeTracker {
  explicit SharedEdgeTracker(Service&) {}

  std::mutex mutex;
  EdgeTracker tracker;
};

}  // namespace

std::vector<EdgeStatus> current_edges(Service& service) {
  Redis* redis = configured_redis(service);
  if (redis == nullptr) return {};
  RedisReply reply = redis->run({"HGETALL", std::string(kHeartbeatsKey)});
  std::map<std::string, std::string> heartbeats;
  for (std::size_t i = 0; i + 1 < reply.elements.size(); i += 2) {
    heartbeats.emplace(std::move(reply.elements[i].text), std::move(reply.elements[i + 1].text));
  }
  auto& shared = service.get<SharedEdgeTracker>();
  const std::lock_guard lock(shared.mutex);
  return shared.tracker.update(heartbeats, current_time());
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
  return redis != nullptr && redis->run({"HDEL", std::string(kHeartbeatsKey), name}).integer == 1;
}

void review_edges(Service& service) {
  const Duration patience = service.settings().duration("forget_edges_after");
  double beating = 0;
  double silent = 0;
  for (const EdgeStatus& edge : current_edges(service)) {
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
