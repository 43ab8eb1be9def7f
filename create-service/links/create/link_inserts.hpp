#pragma once

#include "create-service/links/create/code_generator.hpp"
#include "create-service/links/create/new_link.hpp"
#include "create-service/links/domains/domains.hpp"
#include "create-service/links/link_policy.hpp"
#include "create-service/postgres/pipelined_transaction.hpp"

namespace edgelink {

// Gives pending links their codes and inserts them. It logs and commits nothing.
struct LinkInserts {
  PipelinedTransaction& transaction;
  CodeGenerator& generator;
  const LinkPolicy& policy;
  const Domains& domains;

  // Settles every link: it is inserted, an existing one is reused, or its alias is taken. A
  // generated code that is taken is drawn again.
  void insert_or_reuse(std::vector<NewLink*> links) const;

 private:
  void choose_code(NewLink& wanted) const;
};

// There are so few such codes that some are taken, and that scanners may have had a 404 for them.
inline bool has_short_code(const NewLink& wanted) {
  return wanted.code_length.value_or(kGeneratedCodeLength) < kGeneratedCodeLength;
}

}  // namespace edgelink
