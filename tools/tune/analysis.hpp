#pragma once

#include <functional>
#include <map>

#include "tools/tune/cdn_replay.hpp"
#include "tools/tune/zone_replay.hpp"

namespace edgelink::tune {

// From a number of requests to how many links had that many.
using RequestHistogram = std::map<std::uint64_t, double, std::greater<>>;

// The most popular first.
std::vector<RankPoint> rank_links(const RequestHistogram& histogram);

// Empty if too few links were asked for often enough to tell.
std::optional<ZipfFit> fit_zipf(const std::vector<RankPoint>& ranking);

// Takes a log's requests in one pass and bounded memory. They may be a few minutes out of order.
class Analysis {
 public:
  explicit Analysis(const Assumptions& assumptions) : counts_{assumptions}, zones_(assumptions) {}

  void add(const LoggedRequest& request);

  // Where the reader of the log counts its lines.
  Findings& counts() { return counts_; }

  // Shares mean nothing unless it has had a request for a code.
  Findings findings();

 private:
  struct LinkState {
    std::uint64_t requests = 0;
    std::int64_t in_redis_until_ms = 0;
  };

  // The counts so far, kept now and then because the middle of a stream is only known at its end.
  struct Checkpoint {
    std::uint64_t requests = 0;
    double postgres_lookups = 0;
    std::vector<ZoneFinding> zones;
  };

  struct WaitingRequest {
    std::string key;  // as joined() writes it
    CdnReplay::Request at_cdn;
    bool exists;
  };

  void replay_until(std::int64_t time_ms);
  void replay(const WaitingRequest& request, std::int64_t time_ms);
  void keep_checkpoint();

  Findings counts_;
  std::multimap<std::int64_t, WaitingRequest> waiting_;  // by time
  std::optional<std::int64_t> latest_replayed_ms_;       // as logged
  std::int64_t now_ms_ = 0;                              // since the first request
  std::uint64_t requests_this_second_ = 0;

  ZoneReplay zones_;
  KeySample<LinkState> links_;
  KeySample<std::int64_t> unknown_until_ms_;
  CdnReplay cdn_;
  double postgres_lookups_ = 0;

  std::vector<Checkpoint> checkpoints_{{.zones = zones_.findings()}};
  std::uint64_t requests_per_checkpoint_ = 1;
};

// Reads the logs as one, merged by time, so that rotated files may come in any order and several
// edges' logs count as one edge's. Throws InputError, also if they hold no request for a code.
Findings analyse_logs(const std::vector<std::string>& paths, const std::string& prefix,
                      const Assumptions& assumptions);

}  // namespace edgelink::tune
