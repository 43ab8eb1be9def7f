#pragma once

#include "create-service/postgres/postgres.hpp"

namespace edgelink {

// A session that holds a lock which writes need, and does not wait for another.
struct LockHolder {
  std::optional<std::int64_t> pid;  // empty for a prepared transaction
  std::string description;          // as much as this role may see
  std::string table;
};

// Takes the locks that every write takes, and commits a tick to the log. Returns false if it waited
// longer than `patience` for a lock. Throws SqlError or Unavailable for any other failure.
bool try_a_write(Database& database, Duration patience);

std::vector<LockHolder> holders_of_write_locks(Database& database);

}  // namespace edgelink
