#pragma once

#include "create-service/postgres/postgres.hpp"

namespace edgelink {

// Collects the parameters of a statement that is put together from parts:
//   Binder bind;
//   const std::string sql = "SELECT 1 FROM links WHERE owner = " + bind(owner);
//   database.query(sql, bind.params);
struct Binder {
  // Returns the value's placeholder, such as "$3".
  std::string operator()(Param value) {
    params.push_back(std::move(value));
    return '$' + std::to_string(params.size());
  }

  Params params;
};

// The planner takes each index probe for a read from disk, and its statistics lag behind a table
// that grows. So it may scan a whole table for one page of rows, unless it is left no such choice.
enum class Plan {
  kAny,
  kIndexes,      // no table is scanned
  kIndexOrder,   // nor are rows sorted: only an index that gives the order can stop early
  kIndexProbes,  // no table is scanned, and a join looks each row up in an index
};

// Steers the planner until the transaction ends, so it goes first in a batch() or a Transaction.
// Every plan turns the JIT compiler off, which takes longer than it saves on our statements.
inline Statement steer_planner(Plan plan) {
  std::string sql = "SELECT set_config('jit', 'off', true)";
  const auto rule_out = [&sql](const std::string& method) {
    sql += ", set_config('enable_" + method + "', 'off', true)";
  };
  if (plan != Plan::kAny) rule_out("seqscan");
  if (plan == Plan::kIndexOrder) rule_out("sort");
  if (plan == Plan::kIndexProbes) {
    rule_out("hashjoin");
    rule_out("mergejoin");
    rule_out("memoize");
  }
  return {sql};
}

}  // namespace edgelink
