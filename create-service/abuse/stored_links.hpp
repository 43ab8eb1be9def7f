#pragma once

#include <functional>
#include <string>
#include <string_view>
#include <vector>

#include "common/link_key.hpp"

namespace edgelink {

class Database;
class Result;

// What a re-check needs of a link. It points into a query's result.
struct StoredLink {
  LinkKey key;
  std::string_view url;
  std::string_view owner;
  bool disabled = false;
  std::string_view disabled_by;
};

// What to select from `links`, first in the row, for stored_links().
inline const std::string kStoredLinkColumns =
    "domain, code, url, owner, disabled_at IS NOT NULL, disabled_by";

// Leaves out links whose target has been cleaned up.
std::vector<StoredLink> stored_links(const Result& result);

// Returns whether to go on. No connection is held while it runs.
using OnLinkPage = std::function<bool(const std::vector<StoredLink>&)>;

// Each walks an index, a page at a time. A host's links include its subdomains'.
void for_links_to_host(Database& database, std::string_view host, const OnLinkPage& on_page);
void for_links_of_owner(Database& database, std::string_view owner, const OnLinkPage& on_page);

}  // namespace edgelink
