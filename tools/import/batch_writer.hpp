#pragma once

#include <vector>

#include "tools/import/batch.hpp"
#include "tools/import/import_store.hpp"
#include "tools/import/link_updater.hpp"

namespace edgelink {

// Writes each batch's new links in one short transaction.
class BatchWriter final : public BatchSink {
 public:
  // Without an updater, a link that exists is never changed.
  BatchWriter(ImportStore& store, bool dry_run, LinkUpdater* updater)
      : store_(store), dry_run_(dry_run), updater_(updater) {}

  void take(Batch& batch, ImportCounts& counts) override;

 private:
  void drop_existing(Batch& batch, ImportCounts& counts);

  ImportStore& store_;
  bool dry_run_;
  LinkUpdater* updater_;
};

}  // namespace edgelink
