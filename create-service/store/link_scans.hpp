#pragma once

#include "common/link_key.hpp"
#include "create-service/store/sql_value.hpp"

namespace edgelink {

class Database;

// What a re-check needs of a link. It points into a query's result.
struct StoredLink {
  LinkKey key;
  std::string_view url;
  std::string_view owner;
  bool disabled = false;
  std::string_view disabled_by;
};

// Some links, without those whose target has been cleaned up.
struct ScannedLinks {
  explicit ScannedLinks(Result result);

  Result rows;  // what `links` points into
  std::vector<StoredLink> links;
};

// Returns whether to go on. No connection is held while it runs.
using OnLinkPage = std::function<bool(const std::vector<StoredLink>&)>;

// Each walks an index, a page at a time. A host's links include its subdomains'.
void for_links_to_host(Database& database, std::string_view host, const OnLinkPage& on_page);
void for_links_of_owner(Database& database, std::string_view owner, const OnLinkPage& on_page);

// The next `limit` rows in key order. Each starts with its domain and code.
ScannedLinks links_after(Database& database, LinkKey key, std::size_t limit);

// The links that the first `limit` changes after one seq, and up to another, made or revived. There
// is a row for each change, with its `seq`.
ScannedLinks links_logged_between(Database& database, std::int64_t after, std::int64_t through,
                                  std::size_t limit);

// The seq of the first change after `seq`, if there is one.
std::optional<std::int64_t> first_change_after(Database& database, std::int64_t seq);

// Today's and yesterday's, the most clicked first.
ScannedLinks most_clicked_lately(Database& database, std::int64_t count);

}  // namespace edgelink
