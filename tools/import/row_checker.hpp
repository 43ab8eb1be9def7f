#pragma once

#include <optional>
#include <string>
#include <vector>

#include "tools/import/batch.hpp"
#include "tools/import/dates/date_reader.hpp"
#include "tools/import/formats/format.hpp"
#include "tools/import/link_namer.hpp"

namespace edgelink {

class LinkPolicy;

// The version of our export that this program writes, and the newest that it reads.
inline constexpr int kExportVersion = 1;

struct RowChoices {
  std::optional<std::string> owner;
  std::vector<std::string> domain_rules;  // see LinkNamer
  std::string time_zone;
  DateOrder date_order = DateOrder::kUnknown;
  std::string relative_to;  // the site that targets such as /about belong to
};

// Turns rows into links that pass the API's checks, or into rejects.
class RowChecker {
 public:
  RowChecker(const LinkPolicy& policy, const Domains& domains, RowChoices choices, Format format,
             Warnings& warnings);

  // Rows without a creation date get their batch's time. With one time for a whole import, the
  // indexes that list links by date would be written at random places rather than at their end.
  void start_batch() { now_ = current_time(); }

  // Lets a later row settle how an earlier one's dates are read.
  void look_ahead(const SourceRow& row);

  // Throws InputError only for what puts the whole file in doubt.
  void check(const SourceRow& row, Batch& batch);

 private:
  // Each returns why the row is refused, or nothing.
  std::string read_dates(const SourceRow& row, Link& link);
  std::string read_state(const SourceRow& row, Link& link) const;
  std::string read_texts(const SourceRow& row, Link& link) const;
  std::string read_target(const SourceRow& row, Link& link) const;
  std::string read_row(const SourceRow& row, ImportedLink& imported);
  std::string check_code(const Link& link) const;

  const LinkPolicy& policy_;
  RowChoices choices_;
  Format format_;
  Warnings& warnings_;
  LinkNamer namer_;
  DateReader dates_;
  Time now_;
};

}  // namespace edgelink
