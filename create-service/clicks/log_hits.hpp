#pragma once

#include <cstdint>
#include <string>
#include <unordered_map>
#include <vector>

#include "create-service/clicks/cdn_log.hpp"
#include "create-service/clicks/counting.hpp"

namespace edgelink {

// Each hit is in one of these.
struct LogHitCounts {
  AddedClicks added;
  std::int64_t imported_before = 0;
  std::int64_t too_old = 0;  // from a time whose imported hits are no longer remembered
};

// Counts one CDN log's cache hits, each at most once, whichever other logs hold it too.
class LogHits {
 public:
  LogHits(Database& database, bool publishes) : database_(database), publishes_(publishes) {}

  // What a hit's path may mean.
  struct Code {
    std::string text;
    bool must_forward = false;
  };

  // The row has no code: as on an edge, it is the first of `codes` that has a link. It counts now
  // and then, in transactions short enough not to hold up the edges' clicks.
  void add(const LoggedRequest& request, const ClickRow& row, std::vector<Code> codes);
  // Counts the rest.
  void flush();

  const LogHitCounts& counts() const { return counts_; }

 private:
  struct Hit {
    std::int64_t unix_time;
    std::int64_t fingerprint;
    std::string domain;
    std::vector<Code> codes;
    std::string referrer;
    ClickRow row;  // without those three, which it could not own
  };

  void choose_codes();
  std::int64_t fingerprint_of(const LoggedRequest& request, std::int64_t unix_time);

  Database& database_;
  bool publishes_;
  std::vector<Hit> waiting_;
  // How often each line without a request id has come so far, by its hash.
  std::unordered_map<std::uint64_t, std::uint64_t> repeats_;
  LogHitCounts counts_;
};

}  // namespace edgelink
