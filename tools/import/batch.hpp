#pragma once

#include <cstddef>
#include <cstdint>
#include <string>
#include <utility>
#include <vector>

#include "create-service/links/domains/domains.hpp"
#include "tools/import/formats/source_row.hpp"
#include "tools/import/import_store.hpp"

namespace edgelink {

// A target that is one of our own short links.
struct Hop {
  std::size_t target = 0;  // its place in targets_of()
  LinkAddress next;
};

// Its rules' targets, its `expired_url` if it has one, and last its own target.
inline std::vector<std::string*> targets_of(Link& link) {
  std::vector<std::string*> targets;
  targets.reserve(link.rules.size() + 2);
  for (Rule& rule : link.rules) {
    targets.push_back(&rule.url);
  }
  if (link.expired_url) targets.push_back(&*link.expired_url);
  targets.push_back(&link.url);
  return targets;
}

struct ImportedLink : LinkImport {
  std::uint64_t line = 0;
  std::string row_text;
  std::string printed_code;   // as the source spells it; `link` has it as an edge looks it up
  bool ignores_case = false;  // whether its domain does
  bool may_be_cut = false;    // the file ends in its target, with no line end
  FieldSet stated;            // what the row has a usable value for, be it "none"
  std::vector<Hop> hops;      // in the order of their targets
};

// Disabled or expired. A link that has yet to start is not.
inline bool is_gone(const Link& link, Time now) {
  return link.disabled_at || link.expires_at.value_or(Time::max()) <= now;
}

struct Reject {
  std::uint64_t line = 0;
  std::string reason;
  std::string row_text;
};

// Consecutive rows, checked. Their links are written in one transaction.
struct Batch {
  std::vector<ImportedLink> links;
  std::vector<ImportedLink> deferred;  // see DeferredLinks
  std::vector<Reject> rejects;
  std::vector<std::string> kept;  // a sentence for each link where --update gave way

  void reject(const ImportedLink& imported, std::string reason) {
    rejects.push_back({imported.line, std::move(reason), imported.row_text});
  }
};

struct ImportCounts {
  std::uint64_t rows = 0;
  std::uint64_t imported = 0;
  std::uint64_t not_live = 0;   // of those imported: disabled or expired
  std::uint64_t unchanged = 0;  // already there, with the same target; or verified
  std::uint64_t differing = 0;  // of those unchanged: with other dates, rules, title, tags or owner
  std::uint64_t updated = 0;
  std::uint64_t kept = 0;  // differ, since they were changed here; some of them are also updated
  std::uint64_t clicks_added = 0;  // to links that were already there
  std::uint64_t rejected = 0;
};

// Where checked links go: into the database, or to an edge that is asked for them.
class BatchSink {
 public:
  virtual ~BatchSink() = default;
  // Takes batch.links, and adds to batch.rejects.
  virtual void take(Batch& batch, ImportCounts& counts) = 0;
};

struct WriteChoices {
  bool dry_run = false;
  bool update = false;  // otherwise a link that exists is never changed
};

// Writes each batch's new links in one short transaction.
std::unique_ptr<BatchSink> batch_writer(ImportStore& store, const class Links& links,
                                        const class LinkPolicy& policy, WriteChoices choices);

// Asks an edge (a scheme, host and port) for each link as it was printed, and rejects those that
// answer differently from their row. It sends HEAD, which is no click, and follows no redirect. It
// throws InputError if the edge cannot be reached, or has failed to answer for 20 links.
std::unique_ptr<BatchSink> edge_verifier(std::string edge, const Domains& domains);

}  // namespace edgelink
