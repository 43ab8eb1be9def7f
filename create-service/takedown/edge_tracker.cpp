#include "create-service/takedown/edge_tracker.hpp"

#include <algorithm>

#include "common/edge_user.hpp"
#include "create-service/base/json.hpp"
#include "create-service/base/printable.hpp"

namespace edgelink {
namespace {

constexpr Duration kSilentAfter = std::chrono::seconds(10);
// A worker says "stopped" even if it quits alone. Its edge then beats again within a second.
constexpr Duration kSignedOffAfter = std::chrono::seconds(3);
constexpr std::int64_t kBeatWindowMs = 60'000;
// An edge also beats after each revocation, so this bounds how many beats a window holds.
constexpr std::int64_t kLeastMsBetweenKeptBeats = 100;
// A heartbeat that differs from the last reading was sent between the two. That tells its age only
// if they are close together.
constexpr Duration kLongestReadingGap = std::chrono::seconds(3);
constexpr std::size_t kMaxHeartbeatBytes = 16 * 1024;
constexpr std::int64_t kLatestHeartbeatMs = 253'402'300'799'000;  // the end of the year 9999
constexpr std::int64_t kLongestRedirectsMs = 3650 * 86'400'000LL;

std::int64_t heartbeat_counter(const Heartbeat& heartbeat, const std::string& name) {
  const auto found = heartbeat.counters.find(name);
  return found == heartbeat.counters.end() ? 0 : std::max<std::int64_t>(found->second, 0);
}

std::optional<double> quotient_if_any(std::int64_t amount, std::int64_t per) {
  if (per <= 0) return std::nullopt;
  return static_cast<double>(amount) / static_cast<double>(per);
}

// Empty for anything but a heartbeat of version 1.
std::optional<Heartbeat> parse_heartbeat(std::string_view text) try {
  if (text.size() > kMaxHeartbeatBytes) return std::nullopt;
  const Json json = parse_json(text);
  if (json.at("version") != 1) return std::nullopt;
  Heartbeat heartbeat{.database_id = json.at("database_id"),
                      .log_seq = json.at("log_seq"),
                      .log_lag_ms = json.at("log_lag_ms"),
                      .time_ms = json.at("time_ms"),
                      .ready = json.at("ready"),
                      .stopped = json.value("stopped", false),
                      .redirects_for_ms = std::clamp<std::int64_t>(
                          json.value("redirects_for_ms", std::int64_t{0}), 0, kLongestRedirectsMs),
                      .cdn = printable(json.value("cdn", "").substr(0, 100)),
                      .counters = json.at("counters"),
                      .timeline = json.value("timeline", std::int64_t{0}),
                      .postgres_address = json.value("postgres_address", std::int64_t{0})};
  if (heartbeat.time_ms < 0 || heartbeat.time_ms > kLatestHeartbeatMs) return std::nullopt;
  if (const auto known = json.find("known_codes"); known != json.end()) {
    heartbeat.known_codes = {known->at("status"), known->at("codes"), known->at("capacity")};
  }
  if (const auto held = json.find("preload"); held != json.end()) {
    heartbeat.preload = {held->at("status"), held->at("links"), held->at("zone_bytes"),
                         held->at("bytes_per_link")};
  }
  return heartbeat;
} catch (const std::exception&) {
  return std::nullopt;
}

// An edge with a user of its own is named after that user, so it cannot pass for another. Where
// several share the user, each is USER@NAME.
std::map<std::string, RawHeartbeat> read_heartbeats(Redis& redis) {
  std::vector<std::string> users{""};
  std::vector<RedisCommand> commands{{"HGETALL", heartbeats_key("")}};
  for (const RedisReply& user : redis.run({"SMEMBERS", std::string(kEdgeUsersKey)}).elements) {
    users.push_back(user.text);
    commands.push_back({"HGETALL", heartbeats_key(user.text)});
  }
  const std::vector<RedisReply> hashes = redis.pipeline(commands);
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

}  // namespace

double PreloadReport::share_of(std::int64_t all) const {
  // Even a complete edge may have yet to fetch an import.
  return std::clamp(quotient_if_any(links, all).value_or(status == "complete"), 0.0, 1.0);
}

std::vector<EdgeStatus> EdgeTracker::read(Redis& redis, Duration max_age) {
  if (const std::lock_guard lock(mutex_); std::chrono::abs(current_time() - updated_at_) < max_age)
    return edges_;
  const auto heartbeats = read_heartbeats(redis);
  const std::lock_guard lock(mutex_);
  return edges_ = update(heartbeats, current_time());
}

std::vector<EdgeStatus> EdgeTracker::update(const std::map<std::string, RawHeartbeat>& heartbeats,
                                            Time now) {
  std::erase_if(tracks_, [&](const auto& track) { return !heartbeats.contains(track.first); });
  // If this machine's clock was set back, the times noted so far lie in the future.
  if (now < updated_at_) tracks_.clear();
  const bool continuous = now - updated_at_ <= kLongestReadingGap;
  updated_at_ = now;

  std::vector<EdgeStatus> edges;
  for (const auto& [name, raw] : heartbeats) {
    const auto [position, is_new] = tracks_.try_emplace(name);
    Track& track = position->second;
    if (is_new || track.text != raw.text) {
      track.text = raw.text;
      track.unchanged_since = now;
      EdgeStatus& edge = track.last_read = {name, raw.user, parse_heartbeat(raw.text), now};
      if (is_new || !continuous) {
        track.first_seen_at = now;
        if (edge.heartbeat) edge.heard_at = std::min(now, from_unix_ms(edge.heartbeat->time_ms));
      } else if (edge.heartbeat) {
        track.add_beat(*edge.heartbeat, now);
      }
    }
    edges.push_back(track.status(now));
  }
  return edges;
}

void EdgeTracker::Track::add_beat(const Heartbeat& heartbeat, Time now) {
  const Beat beat{Duration(heartbeat.time_ms - unix_ms(now)), heartbeat.time_ms,
                  heartbeat_counter(heartbeat, "requests"), heartbeat_counter(heartbeat, "hits")};
  // Rates are differences between beats. A restart resets the counters and a clock may be set back,
  // so beats from before either are of no use.
  std::erase_if(beats, [&](const Beat& old) {
    return old.requests > beat.requests || old.hits > beat.hits || old.time_ms > beat.time_ms ||
           old.time_ms < beat.time_ms - kBeatWindowMs;
  });
  if (beats.empty() || beat.time_ms - beats.back().time_ms >= kLeastMsBetweenKeptBeats)
    beats.push_back(beat);
}

EdgeStatus EdgeTracker::Track::status(Time now) const {
  EdgeStatus edge = last_read;
  edge.watched_for = std::chrono::floor<Duration>(now - first_seen_at);
  edge.silent = now - edge.heard_at > kSilentAfter;
  edge.signed_off =
      edge.heartbeat && edge.heartbeat->stopped && now - unchanged_since >= kSignedOffAfter;
  if (!beats.empty()) {
    // A beat is read some time after it is sent, which makes the edge's clock seem slow. So the
    // largest skew has the least error.
    edge.clock_skew = std::ranges::max(beats, {}, &Beat::skew).skew;
    const Beat& first = beats.front();
    const Beat& last = beats.back();
    edge.hit_rate = quotient_if_any(last.hits - first.hits, last.requests - first.requests);
    const auto per_ms =
        quotient_if_any(last.requests - first.requests, last.time_ms - first.time_ms);
    if (per_ms && !edge.silent) edge.requests_per_second = *per_ms * 1000;
  }
  if (!edge.hit_rate && edge.heartbeat) {
    edge.hit_rate = quotient_if_any(heartbeat_counter(*edge.heartbeat, "hits"),
                                    heartbeat_counter(*edge.heartbeat, "requests"));
  }
  return edge;
}

}  // namespace edgelink
