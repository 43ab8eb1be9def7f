#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "create-service/clicks/click_totals.hpp"
#include "create-service/links/find/link_selection.hpp"
#include "create-service/links/link_row.hpp"

namespace edgelink {

class Database;

inline constexpr std::int64_t kDefaultPageLinks = 50;
inline constexpr std::int64_t kMaxPageLinks = 1000;
inline constexpr std::string_view kEveryOwner = "*";

// A link must pass every filter that is set.
struct LinkQuery {
  std::string owner;
  std::optional<std::string> state;
  std::optional<std::string> host;    // of the target
  std::optional<std::string> domain;  // a domain's key
  std::optional<std::string> tag;
  std::optional<std::string> text;    // in the code, the target or the title, in any case
  std::optional<Time> created_after;  // inclusive
  std::optional<Time> created_before;
  std::int64_t limit = kDefaultPageLinks;
  std::string cursor;
  std::optional<std::string> key_id;                // of the API key that made it
  std::optional<std::vector<std::string>> domains;  // any of these keys
  bool newest_first = false;  // across owners too, as it always is with `key_id`
};

struct LinkPage {
  std::vector<Link> links;
  std::optional<std::string> next_cursor;
  std::vector<ClickCounts> totals;  // for each link; Links::list() adds them
};

// Newest first, owner by owner. A page looks at a bounded number of links, so where no index
// answers a filter it can be short, or empty, and still have a cursor. Throws a 400 Problem.
LinkPage list_links(Database& database, const LinkQuery& query);

}  // namespace edgelink
