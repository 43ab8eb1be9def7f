#include "create-service/takedown/edges.hpp"

#include <algorithm>
#include <optional>
#include <thread>

#include "common/edge_user.hpp"
#include "create-service/base/json.hpp"
#include "create-service/base/log.hpp"
#include "create-service/base/metrics.hpp"
#include "create-service/base/printable.hpp"
#include "create-service/postgres/lease.hpp"
#include "create-service/postgres/losses.hpp"

namespace edgelink {
namespace {

// Long enough to see a live edge beat twice.
constexpr Duration kEdgeWatchTime{2500};

Gauge known_edges{
    "edgelink_edges", "Edges known by their heartbeats, by state: beating or silent.", {"state"}};
Gauge edges_behind{"edgelink_edges_behind_seconds",
                   "Age of the oldest change that a beating edge has yet to report, by the "
                   "service's own database."};

bool is_storable_edge_name(const std::string& name) {
  return printable(name) == name;
}

// Writes an edge's row when its settings change, and otherwise every 10 s.
void remember_edges(Database& database, std::vector<EdgeStatus> edges) {
  std::erase_if(edges, [](const EdgeStatus& edge) {
    return edge.silent || !edge.heartbeat || !edge.heartbeat->ready || edge.heartbeat->stopped ||
           edge.reads_other_database || !is_storable_edge_name(edge.name);
  });
  if (edges.empty()) return;
  const auto each = [&](auto member) {
    return array_of(edges, [&](const EdgeStatus& edge) { return (*edge.heartbeat).*member; });
  };
  query_without_flush(
      database, R"(
      INSERT INTO heard_edges (name, log_seq, heard_at, redirects_for_ms, cdn)
      SELECT * FROM unnest($1::text[], $2::bigint[], $3::timestamptz[], $4::bigint[], $5::text[])
                    AS edge (name, log_seq, heard_at, redirects_for_ms, cdn)
      WHERE NOT EXISTS (SELECT FROM heard_edges
                        WHERE (name, redirects_for_ms, cdn) = (edge.name, edge.redirects_for_ms, edge.cdn)
                          AND abs(extract(epoch FROM heard_at - edge.heard_at)) < 10)
      ORDER BY name
      ON CONFLICT (name) DO UPDATE SET log_seq = excluded.log_seq, heard_at = excluded.heard_at,
          redirects_for_ms = excluded.redirects_for_ms, cdn = excluded.cdn)",
      {array_of(edges, &EdgeStatus::name), array_of(edges, &EdgeStatus::applied_seq),
       array_of(edges, &EdgeStatus::heard_at), each(&Heartbeat::redirects_for_ms),
       each(&Heartbeat::cdn)});
}

// An edge that follows a retired primary believes that it is up to date. So its own word on its lag
// is not enough, and the seq that it reports is looked up in our log.
std::vector<EdgeStatus> with_lags(Database& database, std::vector<EdgeStatus> edges) {
  if (edges.empty()) return edges;
  const Result ages = database.query(R"(
      SELECT greatest(0, (SELECT extract(epoch FROM now() - logged_at) * 1000 FROM link_changes
                          WHERE seq > reported ORDER BY seq LIMIT 1))::bigint
      FROM unnest($1::bigint[]) WITH ORDINALITY AS edge (reported, place) ORDER BY place)",
                                     {array_of(edges, &EdgeStatus::applied_seq)});
  for (std::size_t i = 0; i < edges.size(); ++i) {
    edges[i].behind = Duration(ages[i].integer(0));
  }
  return edges;
}

}  // namespace

std::vector<EdgeStatus> Edges::current() {
  std::vector<EdgeStatus> edges = with_lags(database_, read_all());
  std::erase_if(edges, std::mem_fn(&EdgeStatus::signed_off));
  return edges;
}

std::vector<EdgeStatus> Edges::read_all() {
  if (redis_ == nullptr) return {};
  std::vector<EdgeStatus> edges = tracker_.read(*redis_);
  const Result remembered = database_.query(R"(
      SELECT lineage::text, name, log_seq, redirects_for_ms, cdn, heard_at
      FROM link_log_head LEFT JOIN heard_edges ON true)");
  const Lineage lineage = Lineage::parse(remembered[0].text(0));
  for (const Row row : remembered) {
    if (row.is_null(1) || std::ranges::count(edges, row.text(1), &EdgeStatus::name) != 0) continue;
    edges.push_back({.name = std::string(row.text(1)),
                     .heartbeat = Heartbeat{.database_id = lineage.database_id,
                                            .log_seq = row.integer(2),
                                            .ready = true,
                                            .redirects_for_ms = row.integer(3),
                                            .cdn = std::string(row.text(4))},
                     .heard_at = row.time(5),
                     .watched_for = kEdgeWatchTime,
                     .silent = true});
  }
  for (EdgeStatus& edge : edges) {
    if (!edge.heartbeat) continue;
    const std::int64_t database_id = edge.heartbeat->database_id;
    edge.reads_other_database = database_id != 0 && database_id != lineage.database_id;
    edge.applied_seq = edge.heartbeat->applied_of(lineage);
  }
  std::ranges::sort(edges, {}, &EdgeStatus::name);
  return edges;
}

std::vector<EdgeStatus> Edges::observe() {
  const auto deadline = std::chrono::steady_clock::now() + kEdgeWatchTime;
  while (true) {
    std::vector<EdgeStatus> edges = current();
    const bool all_seen =
        std::ranges::count(edges, std::optional<Duration>(), &EdgeStatus::clock_skew) == 0;
    if (all_seen || std::chrono::steady_clock::now() >= deadline) return edges;
    std::this_thread::sleep_for(Duration(100));
  }
}

std::int64_t Edges::link_count() const {
  return database_.query("SELECT coalesce(sum(links), 0) FROM link_counts WHERE tag = ''")[0]
      .integer(0);
}

std::int64_t Edges::applied_by_all() {
  std::optional<std::int64_t> oldest;
  for (const EdgeStatus& edge : read_all()) {
    if (edge.reads_other_database) continue;
    if (!edge.heartbeat || !edge.heartbeat->ready) return 0;
    oldest = std::min(oldest.value_or(Lineage::kAll), edge.applied_seq);
  }
  return oldest.value_or(0);
}

bool Edges::forget(const std::string& name) {
  if (redis_ == nullptr) return false;
  // PostgreSQL first, because a row there without a heartbeat counts as a silent edge.
  const bool in_postgres =
      is_storable_edge_name(name) &&
      database_.query("DELETE FROM heard_edges WHERE name = $1", {name}).affected() == 1;
  const std::size_t at = name.find('@');
  const std::string own_name = at == std::string::npos ? name : name.substr(at + 1);
  const RedisReply shared = redis_->run({"HDEL", heartbeats_key(""), name});
  const RedisReply own = redis_->run({"HDEL", heartbeats_key(name.substr(0, at)), own_name});
  return in_postgres || shared.integer > 0 || own.integer > 0;
}

void Edges::review(Duration patience) {
  double beating = 0;
  double silent = 0;
  Duration behind(0);
  const std::vector<EdgeStatus> edges = with_lags(database_, read_all());
  remember_edges(database_, edges);
  for (const EdgeStatus& edge : edges) {
    const Heartbeat beat = edge.heartbeat.value_or(Heartbeat{});
    const Time gone_at = edge.heard_at + std::max(patience, Duration(beat.redirects_for_ms));
    // Forgetting cannot be undone, and a clock that has jumped ahead makes every silence seem long.
    const bool is_gone = edge.watched_for >= kEdgeWatchTime && current_time() >= gone_at &&
                         database_.query("SELECT trusted_now()")[0].time(0) >= gone_at;
    if (beat.ready && !edge.silent) behind = std::max(behind, edge.behind);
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
  edges_behind.set(std::chrono::duration<double>(behind).count());
}

Json edge_json(const EdgeStatus& edge, std::int64_t link_count) {
  const Heartbeat heartbeat = edge.heartbeat.value_or(Heartbeat{});
  const char* state = heartbeat.ready ? "ready" : "starting";
  if (!edge.heartbeat) state = "unreadable";
  if (edge.silent) state = "silent";
  const PreloadReport& held = heartbeat.preload;
  const Json preload{{"status", held.status},
                     {"links", held.links},
                     {"share", held.share_of(link_count)},
                     {"zone_bytes", held.zone_bytes},
                     {"zone_bytes_for_all", held.bytes_for(link_count)}};
  return {{"name", edge.name},
          {"state", state},
          {"credentials", edge.user.empty() ? "shared" : "own"},
          {"heard_at", format_rfc3339(edge.heard_at)},
          {"database_id", heartbeat.database_id},
          {"log_seq", heartbeat.log_seq},
          {"log_lag_ms", heartbeat.log_lag_ms},
          {"behind_ms", edge.behind.count()},
          {"redirects_for_ms", heartbeat.redirects_for_ms},
          {"cdn", heartbeat.cdn.empty() ? Json() : Json(heartbeat.cdn)},
          {"preload", held.status == "off" ? Json() : preload},
          {"clock_skew_ms", edge.clock_skew ? Json(edge.clock_skew->count()) : Json()},
          {"hit_rate", json_or_null(edge.hit_rate)},
          {"requests_per_second", json_or_null(edge.requests_per_second)},
          {"counters", heartbeat.counters}};
}

}  // namespace edgelink
