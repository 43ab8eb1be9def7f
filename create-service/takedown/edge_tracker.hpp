#pragma once

#include <algorithm>
#include <cstdint>
#include <deque>
#include <map>
#include <mutex>
#include <optional>
#include <string>
#include <vector>

#include "common/timeline.hpp"
#include "create-service/base/time.hpp"
#include "create-service/redis/redis.hpp"

namespace edgelink {

struct KnownCodesReport {
  std::string status = "off";  // or loading, overfull or ready
  std::int64_t codes = 0;
  std::int64_t capacity = 0;
};

struct PreloadReport {
  std::string status = "off";  // or loading, complete or full
  std::int64_t links = 0;
  std::int64_t zone_bytes = 0;
  std::int64_t bytes_per_link = 0;

  // Of a table with so many links, from 0 to 1.
  double share_of(std::int64_t all) const;
  // The size of a zone that would hold them all.
  std::int64_t bytes_for(std::int64_t all) const {
    return all * std::clamp<std::int64_t>(bytes_per_link, 0, 1 << 20);
  }
};

struct Heartbeat {
  std::int64_t database_id = 0;  // 0 until the edge has reached PostgreSQL
  std::int64_t log_seq = 0;
  std::int64_t log_lag_ms = 0;
  std::int64_t time_ms = 0;  // by the edge's clock
  bool ready = false;
  bool stopped = false;               // it was sent by a worker as it quit
  std::int64_t redirects_for_ms = 0;  // how long it could go on, if it were cut off now
  std::string cdn;                    // the CDN profile that it sends headers for, if any
  std::map<std::string, std::int64_t> counters;
  KnownCodesReport known_codes;
  PreloadReport preload;
  std::int64_t timeline = 0;          // the one that `log_seq` belongs to
  std::int64_t postgres_address = 0;  // see postgres_address()

  // How much of this history it has applied. One that follows a lost or retired primary may have
  // seen changes that we lack. Any of them may have undone one of ours, so it has applied nothing.
  std::int64_t applied_of(const Lineage& lineage) const {
    return timeline == 0 || lineage.includes(timeline, log_seq) ? log_seq : Lineage::kNothing;
  }
};

struct RawHeartbeat {
  std::string text;
  std::string user;  // the NAME of the edge's own Redis user, if it has one
};

struct EdgeStatus {
  std::string name;
  std::string user;
  std::optional<Heartbeat> heartbeat;  // empty if it cannot be read
  Time heard_at;                       // by this machine's clock
  Duration watched_for{0};
  std::int64_t applied_seq = 0;  // see Heartbeat::applied_of()
  Duration behind{0};            // the age of the oldest change that it has not reported
  bool reads_other_database = false;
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
  // Takes a reading, unless the last is younger than `max_age`. Thread-safe. Throws RedisError.
  std::vector<EdgeStatus> read(Redis& redis, Duration max_age = {});

  // The part of read() that needs no Redis. `heartbeats` is by the edges' names. Not thread-safe.
  std::vector<EdgeStatus> update(const std::map<std::string, RawHeartbeat>& heartbeats, Time now);

 private:
  struct Beat {
    Duration skew;
    std::int64_t time_ms;
    std::int64_t requests;
    std::int64_t hits;
  };
  struct Track {
    void add_beat(const Heartbeat& heartbeat, Time now);
    EdgeStatus status(Time now) const;

    EdgeStatus last_read;  // only its name, user, heartbeat and heard_at are set
    std::string text;
    Time first_seen_at;
    Time unchanged_since;
    std::deque<Beat> beats;  // those seen to arrive in the last minute
  };

  std::mutex mutex_;
  std::map<std::string, Track> tracks_;
  std::vector<EdgeStatus> edges_;  // as of updated_at_
  Time updated_at_;
};

}  // namespace edgelink
