#pragma once

#include <chrono>
#include <cstddef>
#include <deque>
#include <limits>
#include <map>
#include <string>
#include <vector>

// Everything that a soak run did and saw.
namespace edgelink::test {

using Moment = double;  // seconds since the run began
inline constexpr Moment kNever = std::numeric_limits<Moment>::infinity();

inline Moment moment_now() {
  static const auto origin = std::chrono::steady_clock::now();
  return std::chrono::duration<Moment>(std::chrono::steady_clock::now() - origin).count();
}

// A write that was sent but never acknowledged may or may not have happened.
struct Write {
  Moment sent = kNever;
  Moment acknowledged = kNever;
};

// Gives the link the target edited_target(link, revision). It is sent with If-Match, so edits take
// effect in the order of their revisions, however late a request arrives.
struct Edit : Write {
  int revision = 0;
};

// A reply that said "complete", and the state of the link that it said so of.
struct Proof {
  Moment received = 0;
  bool disabled = false;
  int revision = 0;
};

struct SoakLink {
  std::string code;    // a generated one is empty until its create is acknowledged
  std::string target;  // no two links share one
  bool is_alias = false;
  Write create;
  Write disable;
  std::vector<Edit> edits;
  std::vector<Proof> proofs;
};

inline std::string edited_target(const SoakLink& link, int revision) {
  return link.target + "?revision=" + std::to_string(revision);
}

struct SoakVisit {
  std::size_t link = 0;
  std::size_t edge = 0;
  Moment start = 0;
  Moment end = 0;
  int status = 0;  // 0: no answer
  std::string location;
  std::string source;
  long worker = 0;  // the process that answered
};

// One reading of an edge's metrics, which arrived at `end`.
struct EdgeReading {
  std::size_t edge = 0;
  Moment start = 0;
  Moment end = 0;
  Moment applied_through = 0;  // it had applied every change that was committed before this
  double shard_resets = 0;
};

struct EdgeEvent {
  std::size_t edge = 0;
  Moment start = 0;
  Moment end = 0;
  long worker = 0;
  bool has_lost_state = false;  // it restarted from a torn file, or from an old copy
};

struct StoredLink {
  std::string code;
  bool disabled = false;
  std::string target;
};

// What became of the redirects, once the service has counted all that it will.
struct ClickAccount {
  long counted = 0;
  long reported_lost = 0;
};

struct History {
  std::deque<SoakLink> links;
  std::deque<SoakVisit> visits;
  std::deque<SoakVisit> guesses;      // of codes that no link has
  std::vector<EdgeReading> readings;  // in order of time
  std::vector<EdgeEvent> kills;       // of one worker
  std::vector<EdgeEvent> restarts;    // of a whole edge, by `kill -9`, from its state
  ClickAccount clicks;
  // Private memory in KiB, at even intervals, of each process that lived through the whole run.
  std::map<std::string, std::vector<long>> memory;
  // The primary's links at the end, by their first target.
  std::multimap<std::string, StoredLink> stored;
  // Then a backup is restored: its links, and the visits once every edge has read its log.
  std::multimap<std::string, StoredLink> restored;
  std::deque<SoakVisit> visits_after_restore;
};

}  // namespace edgelink::test
