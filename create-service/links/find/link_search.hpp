#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "create-service/clicks/link_clicks.hpp"
#include "create-service/links/find/link_selection.hpp"
#include "create-service/links/link_row.hpp"
#include "create-service/postgres/postgres.hpp"

// Numbered pages with totals, in any order, as other shorteners' APIs offer them. Ours has cursors
// instead (link_list.hpp). Nothing here finds a link that Shlink's API has deleted.

namespace edgelink {

struct TagFilter {
  std::vector<std::string> tags;
  bool needs_all = false;  // otherwise any one of them
};

struct LinkSearch {
  enum class Order { kCreated, kCode, kUrl, kTitle, kVisits, kClicks, kRandom };

  LinkSelection within;
  std::optional<std::string> text;  // in the code, target, title or a tag, in any letter case
  TagFilter with_tags;
  TagFilter without_tags;
  std::optional<Time> created_from;
  std::optional<Time> created_through;
  std::optional<std::string> key_id;
  bool without_expired = false;

  Order order = Order::kCreated;
  bool descending = true;
  std::int64_t offset = 0;
  std::int64_t limit = 10;
};

struct ClickedLink {
  Link link;
  ClickCounts counts;
};

std::vector<ClickedLink> search_links(Database& database, const LinkSearch& search);

// How many links the search finds on all its pages. If it has only an owner and domains, this reads
// stored sums, and no links.
std::int64_t count_links(Database& database, const LinkSearch& search);

ClickCounts sum_clicks(Database& database, const LinkSelection& within);

// The owner's live links to the same target on the same domain, at most 100. One with the
// same code comes first, and then the newest.
std::vector<Link> links_to_same_target(Database& database, const Link& wanted);

struct TagSearch {
  enum class Order { kName, kLinks, kVisits, kClicks };

  LinkSelection within;
  std::optional<std::string> text;
  bool with_clicks = false;
  Order order = Order::kName;
  bool descending = false;
  std::int64_t offset = 0;
  std::int64_t limit = 0;
};

struct FoundTags {
  std::vector<TagTotals> tags;
  std::int64_t total = 0;
};

FoundTags search_tags(Database& database, const TagSearch& search);

}  // namespace edgelink
