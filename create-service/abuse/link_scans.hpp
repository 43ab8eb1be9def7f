#pragma once

#include "create-service/abuse/blocks.hpp"
#include "create-service/links/link_row.hpp"

namespace edgelink {

// Whether it is not disabled, and cleanup has left it a target.
inline bool can_redirect(const Link& link) {
  return !link.disabled_at && !link.targets().empty();
}

// For rows that start with kLinkColumns.
std::vector<Link> links_in(const Result& rows);

// The links that up to `count` of these rows name, by a domain and a code in their first columns.
std::vector<Link> links_named_by(Database& database, const Result& rows, std::size_t first,
                                 std::size_t count);

// Returns whether to go on. No connection is held while it runs.
using OnLinkPage = std::function<bool(const std::vector<Link>&)>;

// Walks an index, a page at a time. A host's links include its subdomains', and those with a rule
// that leads there.
void for_links_under(Database& database, const Block& block, const OnLinkPage& on_page);

}  // namespace edgelink
