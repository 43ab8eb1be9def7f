#pragma once

#include <array>
#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "tools/tune/access_log.hpp"
#include "tools/tune/findings.hpp"
#include "tools/tune/replay.hpp"

namespace edgelink::tune {

// Takes a log's requests in one pass and bounded memory. They may be a few minutes out of order.
class Analysis {
 public:
  explicit Analysis(const Assumptions& assumptions);

  void add(const LoggedRequest& request);

  // All but the names and line counts. Shares mean nothing unless it has had a request for a code.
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
    std::array<ZoneReplay::Tally, 2> zones;
  };

  struct WaitingRequest {
    std::string key;  // as joined() writes it
    std::int64_t time_ms;
    CdnReplay::Request at_cdn;
    bool exists;
  };

  void replay_oldest_second();
  void replay(const WaitingRequest& request);
  void keep_checkpoint();
  std::vector<ZoneFinding> zone_findings() const;

  Findings counts_;
  std::map<std::int64_t, std::vector<WaitingRequest>> waiting_;  // by second
  std::size_t waiting_count_ = 0;
  std::optional<std::int64_t> latest_replayed_ms_;  // as logged
  std::int64_t now_ms_ = 0;                         // since the first request

  std::array<ZoneReplay, 2> zones_;  // without admission, and with it
  KeySample<LinkState> links_;
  KeySample<std::int64_t> unknown_until_ms_;
  CdnReplay cdn_;
  double postgres_lookups_ = 0;

  std::vector<Checkpoint> checkpoints_{1};
  std::uint64_t requests_per_checkpoint_ = 1;
};

// Reads the logs as one, merged by time, so that rotated files may come in any order and several
// edges' logs count as one edge's. Throws InputError, also if they hold no request for a code.
Findings analyse_logs(const std::vector<std::string>& paths, const std::string& prefix,
                      const Assumptions& assumptions);

}  // namespace edgelink::tune
