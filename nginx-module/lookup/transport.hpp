#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <string_view>

#include "common/link_record.hpp"

namespace edgelink {

enum class Tier { kRedis, kReplica, kPrimary };
inline constexpr std::array<std::string_view, 3> kTierNames{"redis", "replica", "primary"};

// The first three values are the tiers'.
enum class Source { kRedis, kReplica, kPrimary, kShm, kStale, kFilter, kNone };
inline constexpr std::array<std::string_view, 7> kSourceNames{"redis", "replica", "primary", "shm",
                                                              "stale", "filter",  "none"};

template <typename Enum>
constexpr std::size_t index_of(Enum value) noexcept {
  return static_cast<std::size_t>(value);
}

// What the edge knows about a code. It does not own the target's bytes.
struct Outcome {
  enum class Kind { kUnavailable, kNotFound, kLink };

  Kind kind = Kind::kUnavailable;
  Source source = Source::kNone;
  LinkRecord link;
  // It could not be checked against the change log, so nobody may keep it.
  bool unverified = false;
};

// A backend's reply about one key. It does not own the target's bytes.
struct Answer {
  enum class Kind {
    kFailed,   // no reply in time, or an error
    kCorrupt,  // something is stored, but it is not this key's record
    kAbsent,
    kRecord
  };

  Kind kind = Kind::kFailed;
  // Who really replied: a server asked as a replica may have been promoted, and the reverse.
  Tier tier = Tier::kRedis;
  // For kAbsent from PostgreSQL, only the database and the read_seq.
  VersionedRecord record;
};

class Question {
 public:
  virtual LinkKey key() const noexcept = 0;
  // The question may be gone when this returns.
  virtual void answer(const Answer& answer) noexcept = 0;

 protected:
  ~Question() = default;
};

// How lookups reach the backends. Nothing here blocks, and nothing calls back before it returns.
class Transport {
 public:
  enum class Asked { kYes, kUnavailable, kNoSuchTier };

  // After kYes, the question is answered exactly once, within the backend's own deadline.
  virtual Asked ask(Tier tier, Question& question) noexcept = 0;
  // Writes the record to Redis, if that is possible now.
  virtual void refill(LinkKey key, const VersionedRecord& record, bool overwrite) noexcept = 0;
  // True for a moment after a worker starts, while its connections and the zone get ready.
  virtual bool is_starting() const noexcept = 0;
  // Has Lookups::resume() called soon.
  virtual void resume_after(std::int64_t delay_ms) noexcept = 0;

 protected:
  ~Transport() = default;
};

}  // namespace edgelink
