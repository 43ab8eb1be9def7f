#pragma once

#include <boost/unordered/unordered_flat_set.hpp>
#include <cstdint>
#include <string>
#include <vector>

#include "create-service/links/links.hpp"
#include "tools/import/batch.hpp"

namespace edgelink {

// Makes links that were imported earlier catch up with their rows. What was done here wins.
class LinkUpdater {
 public:
  LinkUpdater(ImportStore& store, const Links& links, const LinkPolicy& policy, bool dry_run)
      : store_(store), links_(links), policy_(policy), dry_run_(dry_run) {}

  // False, with nothing done, if the link is not the row's: it was made here, or an earlier row of
  // this run had its key.
  bool update(const ImportedLink& imported, const ExistingLink& existing, Batch& batch,
              ImportCounts& counts);

  // Raises the click totals of the links that update() has been given since the last call.
  void write_clicks();

  // Notes that a row of this run has the key. False if an earlier one had it.
  bool claim(LinkKey key);

 private:
  // Each says whether the link changes, and adds to `kept` what it leaves as it is.
  bool edit(const ImportedLink& imported, const ExistingLink& existing, std::string& kept) const;
  bool disable(const ExistingLink& existing, std::string& kept) const;
  void raise_clicks(const ImportedLink& imported, const ExistingLink& existing,
                    ImportCounts& counts);

  ImportStore& store_;
  const Links& links_;
  const LinkPolicy& policy_;
  bool dry_run_;
  boost::unordered_flat_set<std::uint64_t> claimed_;  // hashes of keys
  std::vector<LinkImport> raised_;
};

}  // namespace edgelink
