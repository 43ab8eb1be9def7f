#pragma once

#include "create-service/postgres/postgres.hpp"

namespace edgelink {

// A transaction whose BEGIN travels with its first statements and whose COMMIT travels with its
// last. That saves two round trips, and a lock that the last statements take is never held while
// the server waits for this process. Rolls back unless committed.
class PipelinedTransaction {
 public:
  // A statement that waits longer than `lock_timeout` for a lock fails.
  PipelinedTransaction(Connection& connection, Duration lock_timeout);
  PipelinedTransaction(const PipelinedTransaction&) = delete;
  PipelinedTransaction& operator=(const PipelinedTransaction&) = delete;
  ~PipelinedTransaction();

  Connection& connection() { return connection_; }

  // It goes with the next run() or commit(), which throws if it fails.
  void defer(Statement statement) { unsent_.push_back(std::move(statement)); }

  // Returns the last statement's result.
  Result run(std::vector<Statement> statements) { return send(std::move(statements)).back(); }

  // These have a lock timeout of their own. Returns the result of the last.
  Result commit(std::vector<Statement> last_statements, Duration lock_timeout);

 private:
  std::vector<Result> send(std::vector<Statement> statements);

  Connection& connection_;
  std::vector<Statement> unsent_;
  bool open_ = false;
};

}  // namespace edgelink
