#pragma once

#include "create-service/links/find/link_filter.hpp"
#include "create-service/links/link_row.hpp"

namespace edgelink {

inline constexpr std::int64_t kDefaultPageLinks = 50;
inline constexpr std::int64_t kMaxPageLinks = 1000;

struct ListPaging {
  std::int64_t limit = kDefaultPageLinks;
  std::string cursor;         // a next_cursor, or empty for the first page
  bool newest_first = false;  // across owners too, as it always is for an API key's links
};

struct LinkPage {
  std::vector<Link> links;
  // Safe in a URL as it is. It grants nothing: each page applies the caller's own filter.
  std::optional<std::string> next_cursor;
};

Problem bad_cursor();

// A cursor is the last item's place in the order, in hex, with a NUL between its parts. Throws
// bad_cursor() unless it has `count` of them.
std::vector<std::string> cursor_parts(std::string_view hex, std::size_t count);

// Newest first, owner by owner. A page looks at a bounded number of links, so where no index
// answers a condition it can be short, or empty, and still have a cursor. Throws a 400 Problem.
LinkPage list_links(Database& database, const LinkFilter& filter, const ListPaging& paging);

}  // namespace edgelink
