#pragma once

#include <optional>

#include "create-service/store/postgres.hpp"
#include "tools/import/batch.hpp"

namespace edgelink {

// Writes each batch in one short transaction, and never changes a link that exists.
class BatchWriter {
 public:
  // A dry run keeps what it would have written in a temporary table, to find the same conflicts.
  BatchWriter(Database& database, bool dry_run);

  // Leaves in batch.links those that were new, and adds conflicts to batch.rejects.
  void write(Batch& batch, ImportCounts& counts);

 private:
  void drop_taken(Batch& batch, ImportCounts& counts);
  void insert(const Batch& batch);

  Connection connection_;
  std::optional<Transaction> dry_run_;
  bool expect_existing_ = false;
};

}  // namespace edgelink
