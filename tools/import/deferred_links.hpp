#pragma once

#include <cstddef>
#include <vector>

#include "create-service/links/link_policy.hpp"
#include "tools/import/batch.hpp"
#include "tools/import/import_store.hpp"

namespace edgelink {

// Links that cannot be written until the rest of the file has been:
// - One whose target is another short link, which may be on any line. Edges follow no chains, so it
//   gets the target at the chain's end.
// - One whose code had to be trimmed. It must not take that code from a later row that has it
//   exactly.
class DeferredLinks {
 public:
  DeferredLinks(ImportStore& store, const LinkPolicy& policy) : store_(store), policy_(policy) {}

  // Takes batch.deferred. Beyond 64 MB, it keeps only chains whose ends are not yet stored.
  void add(Batch& batch);

  // Once every other link is written: the next batch to write, or false at the end.
  bool next(Batch& batch);

 private:
  std::vector<ImportedLink> follow_chains(std::vector<ImportedLink> links, Batch& batch);
  void start_round();

  ImportStore& store_;
  const LinkPolicy& policy_;
  std::vector<ImportedLink> waiting_;
  std::vector<ImportedLink> round_;  // those that depend on none that is waiting, last line first
  std::size_t bytes_ = 0;
  int rounds_ = 0;
};

}  // namespace edgelink
