#include "create-service/postgres/pipelined_transaction.hpp"

#include <algorithm>
#include <iterator>

#include "create-service/base/log.hpp"

namespace edgelink {
namespace {

Statement limit_lock_waits(Duration timeout) {
  return {"SET LOCAL lock_timeout = " + std::to_string(timeout.count())};
}

}  // namespace

// The idle timeout frees the locks of an instance that was frozen or cut off. Left to itself, Citus
// starts a backend for each shard that an insert reaches, which costs far more than a few rows do.
PipelinedTransaction::PipelinedTransaction(Connection& connection, Duration lock_timeout)
    : connection_(connection),
      unsent_{{"BEGIN ISOLATION LEVEL READ COMMITTED"},
              {"SET LOCAL idle_in_transaction_session_timeout = '30s'"},
              {"SET LOCAL citus.max_adaptive_executor_pool_size = 1"},
              limit_lock_waits(lock_timeout)} {}

PipelinedTransaction::~PipelinedTransaction() {
  if (!open_) return;
  try {
    connection_.query("ROLLBACK");
  } catch (const std::exception& error) {
    log_debug("rollback failed", {{"error", error.what()}});
  }
}

std::vector<Result> PipelinedTransaction::send(std::vector<Statement> statements) {
  std::move(statements.begin(), statements.end(), std::back_inserter(unsent_));
  open_ = true;
  return connection_.batch(std::exchange(unsent_, {}));
}

Result PipelinedTransaction::commit(std::vector<Statement> last_statements, Duration lock_timeout) {
  defer(limit_lock_waits(lock_timeout));
  last_statements.push_back({"COMMIT"});
  const std::vector<Result> results = send(std::move(last_statements));
  open_ = false;
  return results[results.size() - 2];
}

}  // namespace edgelink
