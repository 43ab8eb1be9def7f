#pragma once

#include "common/link_key.hpp"
#include "create-service/abuse/blocklist.hpp"
#include "create-service/postgres/sql_value.hpp"

namespace edgelink {

class Database;

// What a re-check needs of a link. It points into a query's result.
struct StoredLink {
  LinkKey key;
  std::string_view url;
  std::string_view owner;
  bool disabled = false;
  std::string_view disabled_by;
  std::vector<std::string> other_targets;  // its rules', and then any `expired_url`
  bool has_expired_url = false;
  Forwarding forwarding;

  std::vector<std::string_view> targets() const {
    std::vector<std::string_view> all(other_targets.begin(), other_targets.end());
    if (!url.empty()) all.insert(all.begin(), url);
    return all;
  }

  // The first match that any target has on a Blocklist, or on Blocklists.
  auto match_on(const auto& list) const -> decltype(list.match({})) {
    const std::vector<std::string_view> all = targets();
    for (std::size_t i = 0; i < all.size(); ++i) {
      const bool is_fallback = has_expired_url && i + 1 == all.size();
      const auto match = list.match(split_target(all[i]), is_fallback ? Forwarding() : forwarding);
      if (match) return match;
    }
    return std::nullopt;
  }
};

// Some links, without those whose target has been cleaned up.
struct ScannedLinks {
  explicit ScannedLinks(Result result);

  Result rows;  // what `links` points into
  std::vector<StoredLink> links;
};

// Returns whether to go on. No connection is held while it runs.
using OnLinkPage = std::function<bool(const std::vector<StoredLink>&)>;

// Each walks an index, a page at a time. A host's links include its subdomains', and those with a
// rule that leads there.
void for_links_to_host(Database& database, std::string_view host, const OnLinkPage& on_page);
void for_links_of_owner(Database& database, std::string_view owner, const OnLinkPage& on_page);

// The next `limit` rows in key order. Each starts with its domain and code.
ScannedLinks links_after(Database& database, LinkKey key, std::size_t limit);

// The links that the changes after `seq` made, edited or restored: of `limit` changes, those before
// the first that is younger than `age`. There is a row for each change, with its `seq`.
ScannedLinks links_logged_after(Database& database, std::int64_t seq, Duration age,
                                std::size_t limit);

// Today's and yesterday's, the most clicked first.
ScannedLinks most_clicked_lately(Database& database, std::int64_t count);

}  // namespace edgelink
