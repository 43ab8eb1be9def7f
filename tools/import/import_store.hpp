#pragma once

#include <optional>
#include <string>
#include <unordered_map>
#include <vector>

#include "create-service/clicks/click_totals.hpp"
#include "create-service/links/link_imports.hpp"

namespace edgelink {

// The actor in the history of what `import --update` changes.
inline constexpr std::string_view kUpdateActor = "import:update";

// A link whose key an import has asked about.
struct ExistingLink {
  Link link;
  bool imported = false;  // from another system
  std::int64_t clicks = 0;
  std::int64_t imported_clicks = 0;
  // By anybody but an import: the API's names of the edited fields, and "restore".
  std::vector<std::string> changed_here;
  std::string first_owner;          // empty unless it has been handed over
  bool history_is_missing = false;  // it was edited, and then came here in an export
};

using ExistingLinks = std::unordered_map<std::string, ExistingLink>;  // by joined() keys

// The statements of an import. Each call is one short transaction.
class ImportStore {
 public:
  // A dry run inserts into a temporary table, where find() looks too, so that it meets the same
  // conflicts. It holds a connection and a transaction for as long as it lives.
  ImportStore(Database& database, bool dry_run);

  // What it finds is in the change log, even if an earlier run died before it was logged.
  ExistingLinks find(const std::vector<LinkKey>& keys);

  // All or none: throws SqlError if a key is taken.
  void insert(const std::vector<const LinkImport*>& links);

  // Raises the imported part of each link's total to its `clicks`, and the total by as much.
  void raise_clicks(const std::vector<LinkTotal>& totals);

 private:
  Connection connect();

  Database& database_;
  std::optional<Connection> dry_connection_;
  std::optional<Transaction> dry_run_;
};

}  // namespace edgelink
