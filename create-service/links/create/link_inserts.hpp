#pragma once

#include "create-service/links/link_row.hpp"
#include "create-service/postgres/pipelined_transaction.hpp"

namespace edgelink {

// A link to be inserted.
struct LinkInsert {
  Link link;
  bool is_alias = false;                   // otherwise the code is generated
  std::optional<std::size_t> code_length;  // of a generated code, if one was asked for
};

using LinkInserts = std::vector<LinkInsert*>;

// Inserts the links with the next round trip, and sets their time of creation. A key that is taken
// fails the transaction with a unique violation.
void defer_insert(PipelinedTransaction& transaction, const LinkInserts& links);

// Inserts now those whose keys are free, and returns them. Of two with one key, the first wins.
LinkInserts insert_where_free(PipelinedTransaction& transaction, const LinkInserts& links);

// Equal for two links if find_reusable() would find the same for both.
std::string reuse_signature(const LinkInsert& wanted);

// For each, the owner's live link that would answer in the same way, if there is one. Other
// transactions that look for those targets wait until this one ends.
std::vector<std::optional<Link>> find_reusable(PipelinedTransaction& transaction,
                                               const LinkInserts& links);

// At 6 billion links, one in ten groups of this size has a collision.
inline constexpr std::size_t kMaxOptimisticLinks = 64;

// Locks the targets as find_reusable() does, and says whether their owners have no link to any of
// them. That is the usual case, and much cheaper to find out.
bool are_new_targets(PipelinedTransaction& transaction, const LinkInserts& links);

}  // namespace edgelink
