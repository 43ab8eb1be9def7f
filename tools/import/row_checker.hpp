#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "create-service/links/link_policy.hpp"
#include "tools/import/batch.hpp"
#include "tools/import/domain_importer.hpp"
#include "tools/import/formats/format.hpp"
#include "tools/import/link_namer.hpp"
#include "tools/import/text/dates.hpp"

namespace edgelink {

// The version of our export that this program writes, and the newest that it reads.
inline constexpr int kExportVersion = 3;

struct RowChoices {
  std::optional<std::string> owner;
  std::vector<std::string> domain_rules;  // see LinkNamer
  std::string time_zone;
  DateOrder date_order = DateOrder::kUnknown;
  std::string relative_to;             // the site that targets such as /about belong to
  std::optional<std::int64_t> status;  // for rows that name none
  bool allow_reserved = false;
};

struct TargetFault {
  std::string reason;  // empty if there is none
  // If that is all that is wrong: the places in targets_of() of those that are short links of ours.
  std::vector<std::size_t> short_links;
};

// Normalises a link's targets, and passes those that a visitor can be sent to through the policy.
TargetFault check_imported_targets(Link& link, const LinkPolicy& policy, Time now);

// Reads the values of one row that do not decide where a link leads, or whether it is live. A bad
// one costs only itself, with a warning.
void read_details(const SourceRow& row, Format format, DateReader& dates, ImportedLink& imported,
                  Warnings& warnings);

// Turns rows into links, or into rejects. A row is rejected only if its link would lead to the
// wrong place, expose what was protected, or break the link policy.
class RowChecker {
 public:
  // `database` is null if nothing is to be written.
  RowChecker(Database* database, const LinkPolicy& policy, const Domains& domains,
             RowChoices choices, Format format, Warnings& warnings);

  // Rows without a creation date get their batch's time. With one time for a whole import, the
  // indexes that list links by date would be written at random places rather than at their end.
  void start_batch() { now_ = current_time(); }

  // Lets a later row show how an earlier one's dates are read.
  void look_ahead(const SourceRow& row);

  // Throws InputError only for what puts the whole file in doubt.
  void check(const SourceRow& row, Batch& batch);

 private:
  // Each returns why the row is refused, or nothing.
  std::string read_row(const SourceRow& row, ImportedLink& imported);
  std::string read_lifetime(const SourceRow& row, Link& link);
  std::string read_state(const SourceRow& row, Link& link);
  std::string read_targets(const SourceRow& row, ImportedLink& imported);
  std::string resolve_target(const SourceRow& row, std::string& target) const;
  std::string take_name(LinkName name, ImportedLink& imported) const;

  void add_link(const SourceRow& row, ImportedLink imported, Batch& batch);
  void choose_status(Link& link);

  const LinkPolicy& policy_;
  const Domains& domains_;
  RowChoices choices_;
  Format format_;
  Warnings& warnings_;
  LinkNamer namer_;
  DomainImporter domain_importer_;
  DateReader dates_;
  Time now_;
};

}  // namespace edgelink
