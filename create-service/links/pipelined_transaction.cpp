#include "create-service/links/pipelined_transaction.hpp"

#include <string>
#include <utility>

#include "create-service/runtime/log.hpp"

namespace edgelink {

PipelinedTransaction::~PipelinedTransaction() {
  if (!open_) return;
  try {
    connection_.query("ROLLBACK");
  } catch (const std::exception& error) {
    log_debug("rollback failed", {{"error", error.what()}});
  }
}

Result PipelinedTransaction::run(std::vector<Statement> statements) {
  if (!open_) {
    // The idle timeout frees the locks of an instance that was frozen or cut off.
    statements.insert(statements.begin(),
                      {{"BEGIN ISOLATION LEVEL READ COMMITTED"},
                       {"SELECT set_config('lock_timeout', $1, true), "
                        "set_config('idle_in_transaction_session_timeout', '30s', true)",
                        {lock_timeout_.count()}}});
    open_ = true;
  }
  return connection_.batch(statements).back();
}

void PipelinedTransaction::commit(std::vector<Statement> last_statements, Duration lock_timeout) {
  if (!open_ && last_statements.empty()) return;
  last_statements.insert(last_statements.begin(),
                         {"SET LOCAL lock_timeout = " + std::to_string(lock_timeout.count())});
  last_statements.push_back({"COMMIT"});
  run(std::move(last_statements));
  open_ = false;
}

}  // namespace edgelink
