#include "create-service/takedown/edges.hpp"

#include <algorithm>
#include <map>
#include <mutex>
#include <optional>
#include <thread>
#include <utility>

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
constexpr Duration kRereadRememberedAfter{200};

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
           !is_storable_edge_name(edge.name);
  });
  if (edges.empty()) return;
  const auto each = [&](auto member) {
    return array_of(edges, [&](const EdgeStatus& edge) { return (*edge.heartbeat).*member; });
  };
  query_without_flush(database, R"(
      INSERT INTO heard_edges (name, log_seq, heard_at, redirects_for_ms, cdn)
      SELECT name, log_seq, heard_at, redirects_for_ms, cdn
      FROM unnest($1::text[], $2::timestamptz[], $3::bigint[], $4::bigint[], $5::bigint[], $6::text[])
           AS edge (name, heard_at, database_id, log_seq, redirects_for_ms, cdn)
      JOIN link_log_head USING (database_id)
      WHERE NOT EXISTS (SELECT FROM heard_edges
                        WHERE (name, redirects_for_ms, cdn) = (edge.name, edge.redirects_for_ms, edge.cdn)
                          AND abs(extract(epoch FROM heard_at - edge.heard_at)) < 10)
      ORDER BY name
      ON CONFLICT (name) DO UPDATE SET log_seq = excluded.log_seq, heard_at = excluded.heard_at,
          redirects_for_ms = excluded.redirects_for_ms, cdn = excluded.cdn)",
                      {array_of(edges, &EdgeStatus::name), array_of(edges, &EdgeStatus::heard_at),
                       each(&Heartbeat::database_id), array_of(edges, &EdgeStatus::applied_seq),
                       each(&Heartbeat::redirects_for_ms), each(&Heartbeat::cdn)});
}

// Each as it would be if Redis had lost its heartbeat.
std::vector<EdgeStatus> remembered_edges(Database& database) {
  std::vector<EdgeStatus> edges;
  for (const Row row : database.query("SELECT name, database_id, log_seq, redirects_for_ms, cdn, "
                                      "heard_at FROM heard_edges, link_log_head")) {
    edges.push_back({.name = std::string(row.text(0)),
                     .heartbeat = Heartbeat{.database_id = row.integer(1),
                                            .log_seq = row.integer(2),
                                            .ready = true,
                                            .redirects_for_ms = row.integer(3),
                                            .cdn = std::string(row.text(4))},
                     .heard_at = row.time(5),
                     .watched_for = kEdgeWatchTime,
                     .silent = true});
  }
  return edges;
}

// An edge that follows a retired primary believes that it is up to date, so its own word on its lag
// is not enough.
void compare_with_log(Database& database, const Lineage& lineage, std::vector<EdgeStatus>& edges) {
  for (EdgeStatus& edge : edges) {
    if (edge.heartbeat) edge.applied_seq = edge.heartbeat->applied_of(lineage);
  }
  const Result ages = database.query(R"(
      SELECT greatest(0, (SELECT extract(epoch FROM now() - logged_at) * 1000 FROM link_changes
                          WHERE seq > reported ORDER BY seq LIMIT 1))::bigint
      FROM unnest($1::bigint[]) WITH ORDINALITY AS edge (reported, place) ORDER BY place)",
                                     {array_of(edges, &EdgeStatus::applied_seq)});
  for (std::size_t i = 0; i < edges.size(); ++i) {
    edges[i].behind = Duration(ages[i].integer(0));
  }
}

}  // namespace

std::vector<EdgeStatus> Edges::current() {
  std::vector<EdgeStatus> edges = read_all();
  std::erase_if(edges, [](const EdgeStatus& edge) { return edge.signed_off; });
  return edges;
}

// An edge with a user of its own is named after that user, so it cannot pass for another. Where
// several share the user, each is USER@NAME.
std::map<std::string, RawHeartbeat> Edges::read_heartbeats() const {
  if (redis_ == nullptr) return {};
  std::vector<std::string> users{""};
  for (RedisReply& user : redis_->run({"SMEMBERS", std::string(kEdgeUsersKey)}).elements) {
    users.push_back(std::move(user.text));
  }
  std::vector<RedisCommand> commands;
  commands.reserve(users.size());
  for (const std::string& user : users) {
    commands.push_back({"HGETALL", heartbeats_key(user)});
  }
  const std::vector<RedisReply> hashes = redis_->pipeline(commands);
  std::map<std::string, RawHeartbeat> heartbeats;
  for (std::size_t h = 0; h < hashes.size(); ++h) {
    if (hashes[h].is_error()) throw RedisError(hashes[h].text);
    const std::string& user = users[h];
    const std::vector<RedisReply>& pairs = hashes[h].elements;
    for (std::size_t i = 0; i + 1 < pairs.size(); i += 2) {
      std::string name = pairs[i].text;
      if (!user.empty() && name != user) name.insert(0, user + "@");
      heartbeats[name] = {pairs[i + 1].text, user};
    }
  }
  return heartbeats;
}

std::vector<EdgeStatus> Edges::read_all() {
  if (redis_ == nullptr) return {};
  const std::map<std::string, RawHeartbeat> heartbeats = read_heartbeats();
  std::unique_lock lock(mutex_);
  std::vector<EdgeStatus> edges = tracker_.update(heartbeats, current_time());
  lock.unlock();
  for (EdgeStatus& edge : remembered_edges(database_)) {
    if (!heartbeats.contains(edge.name)) edges.push_back(std::move(edge));
  }
  std::ranges::sort(edges, {}, &EdgeStatus::name);
  if (!edges.empty()) compare_with_log(database_, lineage(), edges);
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

Lineage Edges::lineage() const {
  return Lineage::parse(database_.query("SELECT lineage::text FROM link_log_head")[0].text(0));
}

std::int64_t Edges::link_count() const {
  return database_.query("SELECT coalesce(sum(links), 0) FROM link_counts WHERE tag = ''")[0]
      .integer(0);
}

std::int64_t Edges::applied_by_all() {
  if (const auto now = std::chrono::steady_clock::now(); now >= reread_at_) {
    remembered_ = remembered_edges(database_);
    lineage_ = lineage();
    reread_at_ = now + kRereadRememberedAfter;
  }
  const std::map<std::string, RawHeartbeat> heartbeats = read_heartbeats();
  const auto is_heard = [&](const EdgeStatus& edge) { return heartbeats.contains(edge.name); };
  if (!std::ranges::all_of(remembered_, is_heard)) return 0;
  std::optional<std::int64_t> oldest;
  for (const auto& [name, raw] : heartbeats) {
    const Heartbeat beat = parse_heartbeat(raw.text).value_or(Heartbeat{});
    if (beat.database_id != 0 && beat.database_id != lineage_.database_id) continue;
    if (!beat.ready) return 0;
    oldest = std::min(oldest.value_or(Lineage::kAll), beat.applied_of(lineage_));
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
  return redis_->run({"HDEL", heartbeats_key(""), name}).integer +
                 redis_->run({"HDEL", heartbeats_key(name.substr(0, at)), own_name}).integer >
             0 ||
         in_postgres;
}

void Edges::review(Duration patience) {
  double beating = 0;
  double silent = 0;
  Duration behind(0);
  const std::vector<EdgeStatus> edges = read_all();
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
