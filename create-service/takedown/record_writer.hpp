#pragma once

#include <span>
#include <stop_token>

#include "common/link_key.hpp"
#include "create-service/links/log/log_cursor.hpp"
#include "create-service/redis/redis.hpp"

namespace edgelink {

// Writes links' records to Redis, each with a lifetime. Without Redis it does nothing.
class RecordWriter {
 public:
  RecordWriter(Database& database, Redis* redis, Duration lifetime)
      : database_(database), redis_(redis), lifetime_(lifetime) {}

  // Returns how many of the links exist. Takes any number. Throws Unavailable or RedisError.
  std::size_t write(std::span<const LinkKey> keys) const;

  // Follows the change log until stopped, writing the record of each link that is new or changed.
  void follow_log(const std::stop_token& stop) const;

  // An edge that read a link just before its erasure may put the old target back into Redis just
  // after. So this waits for `delay`, and writes the records of the links erased before then again.
  void repeat_erasures(Duration delay, const std::stop_token& stop) const;

  // For an edge that starts while PostgreSQL is down. Needs Redis.
  void copy_domain_list() const;

 private:
  bool write_next_batch(const LogCursor& cursor, const LogCursor::Lag& lag, const char* find) const;

  Database& database_;
  Redis* redis_;
  Duration lifetime_;
};

}  // namespace edgelink
