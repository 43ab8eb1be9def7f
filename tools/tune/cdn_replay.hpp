#pragma once

#include <array>
#include <cstdint>
#include <map>
#include <string>
#include <vector>

#include "tools/tune/access_log.hpp"
#include "tools/tune/findings.hpp"
#include "tools/tune/key_sample.hpp"

namespace edgelink::tune {

// Replays requests for links through CDNs that evict nothing, for several lifetimes at once.
class CdnReplay {
 public:
  // Hashes of the keys under which CDNs would keep an answer; 0 where they would not.
  struct Request {
    std::uint64_t by_link = 0;
    std::uint64_t by_variant = 0;  // with the shipped VCL: by what the answer depends on
    std::uint64_t by_url = 0;
    std::string cause;  // what could make those keys miss though the link is held
  };

  static Request request_for(const LoggedRequest& logged, std::uint64_t caches);

  void add(const Request& request, std::int64_t now_ms);

  std::vector<CdnFinding> findings(double link_requests) const;

 private:
  static constexpr std::array<std::int64_t, 7> kSMaxAges = {1, 10, 60, 300, 900, 3600, 86400};
  using Cache = KeySample<std::array<std::int64_t, kSMaxAges.size()>>;  // until when it is held
  using Misses = std::array<double, kSMaxAges.size()>;

  struct MissesByKey {
    Misses by_link{};
    Misses by_variant{};
    Misses by_url{};
  };

  Cache links_;
  Cache variants_;
  Cache urls_;
  std::map<std::string, MissesByKey> misses_;  // by cause
};

}  // namespace edgelink::tune
