#include <libpq-fe.h>

#include <algorithm>

#include "create-service/base/log.hpp"
#include "create-service/postgres/postgres.hpp"

namespace edgelink {

Transaction::Transaction(Connection& connection, const std::string& begin)
    : connection_(connection), is_open_(true) {
  connection_.run_script(begin);
}

Transaction::~Transaction() {
  try {
    if (is_open_) connection_.run_script("ROLLBACK");
  } catch (const std::exception& error) {
    // The pool will close the connection, which rolls back too.
    log_debug("rollback failed", {{"error", error.what()}});
  }
}

std::vector<Result> Transaction::run(std::vector<Statement> statements) {
  std::ranges::move(statements, std::back_inserter(unsent_));
  is_open_ = true;
  return connection_.batch(std::exchange(unsent_, {}));
}

std::vector<Result> Transaction::commit(std::vector<Statement> statements) {
  statements.push_back({"COMMIT"});
  std::vector<Result> results = run(std::move(statements));
  is_open_ = false;
  // After a failed statement, COMMIT "succeeds" by rolling back.
  if (std::string_view(PQcmdStatus(const_cast<PGresult*>(results.back().native()))) != "COMMIT") {
    throw SqlError("PostgreSQL: the transaction failed earlier and was rolled back", "25P02");
  }
  results.pop_back();
  return results;
}

// The idle timeout frees the locks of an instance that was frozen or cut off. Left to itself, Citus
// starts a backend for each shard that an insert reaches, which costs far more than a few rows do.
std::vector<Statement> begin_write(Duration lock_timeout) {
  return {{"BEGIN ISOLATION LEVEL READ COMMITTED"},
          {"SET LOCAL idle_in_transaction_session_timeout = '30s'"},
          {"SET LOCAL citus.max_adaptive_executor_pool_size = 1"},
          limit_lock_waits(lock_timeout)};
}

}  // namespace edgelink
