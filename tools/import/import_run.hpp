#pragma once

#include <boost/unordered/unordered_flat_set.hpp>
#include <functional>
#include <set>
#include <string>
#include <vector>

#include "create-service/links/links.hpp"
#include "tools/import/formats/format.hpp"
#include "tools/import/import_store.hpp"
#include "tools/import/link_namer.hpp"
#include "tools/import/text/dates.hpp"

// What the stages of an import share, and the stages in their order.
namespace edgelink {

struct ImportChoices {
  bool dry_run = false;
  bool update = false;  // otherwise a link that exists is never changed
  std::string edge;     // for --verify: it is asked for the links, and none is written
  std::optional<std::string> owner;
  std::vector<std::string> domain_rules;  // see LinkNamer
  std::string time_zone;
  DateOrder date_order = DateOrder::kUnknown;
  std::string relative_to;             // the site that targets such as /about belong to
  std::optional<std::int64_t> status;  // for rows that name none
  bool allow_reserved = false;

  bool verifies() const { return !edge.empty(); }
  bool writes() const { return !dry_run && !verifies(); }
};

// A target that is one of our own short links.
struct Hop {
  std::size_t target = 0;  // its place in targets_of()
  LinkAddress next;
};

struct ImportedLink : LinkImport {
  std::uint64_t line = 0;
  std::string row_text;
  std::string printed_code;  // as the source spells it; `link` has it as an edge looks it up
  bool may_be_cut = false;   // the file ends in its target, with no line end
  FieldSet stated;           // the fields for which the row has a usable value, which may be "none"
  std::vector<Hop> hops;     // in the order of their targets
};

struct Reject {
  std::uint64_t line = 0;
  std::string reason;
  std::string row_text;
};

// Consecutive rows, checked. Their links are written in one transaction.
struct Batch {
  // A create that wants one of a batch's codes waits for its commit, so batches stay short.
  static constexpr std::size_t kMaxRows = 2000;

  std::vector<ImportedLink> links;
  std::vector<ImportedLink> deferred;  // see defer_links()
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

// One thread reads and checks a batch while another writes the one before.
struct ImportRun {
  const ImportChoices& choices;
  Format format;
  Database& database;
  const Domains& domains;
  const LinkPolicy& policy;
  const Links& links;
  ImportCounts& counts;

  // The writing thread's.
  ImportStore store{database, choices.dry_run};
  std::vector<ImportedLink> deferred;
  std::size_t deferred_bytes = 0;
  boost::unordered_flat_set<std::uint64_t> seen_keys;  // their hashes, for --update

  // The reading thread's.
  Warnings& warnings;
  LinkNamer namer{domains, choices.domain_rules, warnings};
  DateReader dates{choices.date_order, choices.time_zone, warnings};
  std::set<std::string> prepared_domains;
};

// Disabled or expired. A link that has yet to start is not.
inline bool is_gone(const Link& link, Time now) {
  return link.disabled_at || link.expires_at.value_or(Time::max()) <= now;
}

// Its rules' targets, its `expired_url` if it has one, and last its own target.
std::vector<std::string*> targets_of(Link& link);

// Normalises the targets, passes those that a visitor can be sent to through the policy, and lists
// as hops those that are short links of ours. Throws a Problem.
void check_imported_targets(const ImportRun& run, ImportedLink& imported, Time now);

// All of a row's link but its domain and code. Throws a Problem if the link would lead to the wrong
// place, expose what was protected, or break the policy. Any other bad value costs only itself.
ImportedLink read_link(ImportRun& run, const SourceRow& row, Time now);

// Turns rows into links or rejects, and stores the domains that they need. Throws InputError only
// for what puts the whole file in doubt.
Batch check_rows(ImportRun& run, const std::vector<SourceRow>& rows);

// Takes batch.deferred, which cannot be written until the rest of the file has been:
// - A link whose target is another short link, which may be on any line. Edges follow no chains, so
//   it gets the target at the chain's end.
// - A link whose code had to be trimmed. It must not take that code from a later row that has it
//   exactly.
void defer_links(ImportRun& run, Batch& batch);

// Writes the batch's new links in one short transaction, and adds to its rejects.
void write_batch(ImportRun& run, Batch& batch);

// Instead, asks the edge for each link as it was printed, and rejects those that answer differently
// from their row. It sends HEAD, which is no click, and follows no redirect. It throws InputError
// if the edge cannot be reached, or fails to answer for 20 of the links.
void verify_batch(ImportRun& run, Batch& batch);

// Once every other link is written, hands the deferred ones to `write`.
void finish_deferred_links(ImportRun& run, const std::function<void(Batch)>& write);

}  // namespace edgelink
