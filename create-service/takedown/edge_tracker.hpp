#pragma once

#include <cstdint>
#include <deque>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "create-service/base/time.hpp"

namespace edgelink {

struct KnownCodesReport {
  std::string status = "off";  // or loading, overfull or ready
  std::int64_t codes = 0;
  std::int64_t capacity = 0;
};

struct Heartbeat {
  std::int64_t database_id = 0;  // 0 until the edge has reached PostgreSQL
  std::int64_t log_seq = 0;
  std::int64_t log_lag_ms = 0;
  std::int64_t time_ms = 0;  // by the edge's clock
  bool ready = false;
  bool stopped = false;       // it was sent by a worker as it quit
  bool reads_shards = false;  // it can look links up in a distributed database
  std::map<std::string, std::int64_t> counters;
  KnownCodesReport known_codes;
  std::int64_t timeline = 0;          // that `log_seq` is on
  std::int64_t postgres_address = 0;  // see postgres_address()
};

// Empty for anything but a heartbeat of version 1.
std::optional<Heartbeat> parse_heartbeat(std::string_view text);

struct EdgeStatus {
  std::string name;
  std::optional<Heartbeat> heartbeat;  // empty if it cannot be read
  Time heard_at;                       // by this machine's clock
  Duration watched_for{0};
  bool silent = false;                 // for over 10 s
  bool signed_off = false;             // it has quit, and serves nothing any more
  std::optional<Duration> clock_skew;  // ahead of this machine's; known once it is seen to beat
  std::optional<double> hit_rate;      // over the last minute, or else since the edge started
  std::optional<double> requests_per_second;
};

// Makes sense of successive readings of the heartbeats. One reading cannot tell a silent edge from
// one whose clock is slow; seeing the value change can.
class EdgeTracker {
 public:
  // `heartbeats` maps names to values.
  std::vector<EdgeStatus> update(const std::map<std::string, std::string>& heartbeats, Time now);

 private:
  struct Beat {
    Duration skew;
    std::int64_t time_ms;
    std::int64_t requests;
    std::int64_t hits;
  };
  struct Track {
    std::string text;
    std::optional<Heartbeat> heartbeat;
    Time first_seen_at;
    Time heard_at;
    Time unchanged_since;
    std::deque<Beat> beats;  // those seen to arrive in the last minute
  };

  static void add_beat(Track& track, Time now);
  static EdgeStatus status_of(const std::string& name, const Track& track, Time now);

  std::map<std::string, Track> tracks_;
  Time updated_at_;
};

}  // namespace edgelink
