#pragma once

#include "create-service/links/link_row.hpp"
#include "create-service/postgres/postgres.hpp"

namespace edgelink {

inline constexpr Duration kImportTimeout = std::chrono::minutes(5);

struct LinkImport {
  Link link;
  std::int64_t clicks = 0;  // the total at its source
  bool from_own_export = false;
};

// Writes the links to `links`, or to a table like it.
void copy_links(Connection& connection, std::string_view table,
                const std::vector<const LinkImport*>& links);

// Writes and logs them in one transaction, in which `also` runs too. Throws SqlError if a key is
// taken, or if a domain is gone or now ignores case.
void insert_imported_links(Connection& connection, const std::vector<const LinkImport*>& links,
                           const std::function<void()>& also);

}  // namespace edgelink
