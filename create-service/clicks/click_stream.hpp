#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "create-service/redis/redis.hpp"

namespace edgelink {

struct StreamEntry {
  std::string id;
  std::string batch;
  std::int64_t clicks_before = 0;
};

// The oldest entries of the click stream: as many as about 8 MiB, or 2 seconds of reading, allow.
struct StreamHead {
  explicit StreamHead(Redis& redis);

  // Call it once the entries are safe in PostgreSQL.
  void remove(Redis& redis) const;

  std::vector<StreamEntry> entries;
  bool is_whole_stream = false;
};

}  // namespace edgelink
