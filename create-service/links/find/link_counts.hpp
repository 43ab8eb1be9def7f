#pragma once

#include "create-service/base/jobs.hpp"
#include "create-service/links/find/link_filter.hpp"

// Counting millions of links takes too long, so `link_counts` keeps their number for each owner,
// domain and tag. Its migrations explain it. Where it is not exact, the links are counted.

namespace edgelink {

std::int64_t count_links(Database& database, const LinkFilter& filter);

// A subquery whose `links`, summed by `tag`, say how many of the selected links have each tag.
std::string tag_counts_sql(Database& database, const LinkFilter& filter, Binder& bind);

// The owners after `after`, in order of name: those with links on these domains, or without
// `domains` all that have a link or a key.
std::vector<std::string> link_owners(Database& database,
                                     const std::optional<std::vector<std::string>>& domains,
                                     const std::string& after, std::int64_t limit);

// Keeps the table short, and counts afresh when it is not exact.
Job link_counts_job(Database& database);

}  // namespace edgelink
