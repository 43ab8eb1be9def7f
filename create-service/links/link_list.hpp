#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "create-service/links/link.hpp"

namespace edgelink {

class Service;

inline constexpr std::int64_t kDefaultPageLinks = 50;
inline constexpr std::int64_t kMaxPageLinks = 1000;
inline constexpr std::string_view kEveryOwner = "*";

// As a user typed it. A link must pass every filter that is set.
struct LinkQuery {
  std::string_view owner;
  std::optional<std::string_view> state;
  std::optional<std::string_view> host;  // of the target
  std::optional<std::string_view> domain;
  std::optional<std::string_view> tag;
  std::optional<std::string_view> text;  // in the code, the target or the title, in any case
  std::optional<Time> created_after;     // inclusive
  std::optional<Time> created_before;
  std::int64_t limit = kDefaultPageLinks;
  std::string_view cursor;
};

struct LinkPage {
  std::vector<Link> links;
  std::optional<std::string> next_cursor;
};

// Newest first, owner by owner. A page looks at a bounded number of links, so where no index
// answers a filter it can be short, or empty, and still have a cursor. Throws a 400 Problem.
LinkPage list_links(Service& service, const LinkQuery& query);

Json page_json(const LinkPage& page, const Domains& domains);

}  // namespace edgelink
