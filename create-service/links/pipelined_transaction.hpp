#pragma once

#include <vector>

#include "create-service/store/postgres.hpp"

namespace edgelink {

// A transaction whose BEGIN travels with its first statements and whose COMMIT travels with its
// last. That saves two round trips, and a lock that the last statements take is never held while
// the server waits for this process. Rolls back unless committed.
class PipelinedTransaction {
 public:
  // A statement that waits longer than `lock_timeout` for a lock fails.
  PipelinedTransaction(Connection& connection, Duration lock_timeout)
      : connection_(connection), lock_timeout_(lock_timeout) {}
  PipelinedTransaction(const PipelinedTransaction&) = delete;
  PipelinedTransaction& operator=(const PipelinedTransaction&) = delete;
  ~PipelinedTransaction();

  Connection& connection() { return connection_; }

  // Returns the last statement's result.
  Result run(std::vector<Statement> statements);

  // These have a lock timeout of their own.
  void commit(std::vector<Statement> last_statements, Duration lock_timeout);

 private:
  Connection& connection_;
  Duration lock_timeout_;
  bool open_ = false;
};

}  // namespace edgelink
