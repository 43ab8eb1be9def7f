#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "create-service/clicks/click_totals.hpp"
#include "create-service/links/domains/domains.hpp"
#include "create-service/links/find/link_counts.hpp"
#include "create-service/links/find/link_list.hpp"

// Lists of links and tags, together with their clicks.

namespace edgelink {

struct ClickedLink {
  Link link;
  ClickCounts counts;
};

std::vector<ClickedLink> with_clicks(Database& database, std::vector<Link> links);

// A page of list_links(), as the API and --json show it.
Json page_json(Database& database, LinkPage page, const Domains& domains);

// A numbered page in any order, as other shorteners' APIs offer them.
struct LinkSearch {
  enum class Order { kCreated, kCode, kUrl, kTitle, kVisits, kClicks, kRandom };

  LinkFilter filter;
  Order order = Order::kCreated;
  bool descending = true;
  std::int64_t offset = 0;
  std::int64_t limit = 10;
};

std::vector<Link> numbered_page(Database& database, const LinkSearch& search);

inline std::vector<ClickedLink> search_links(Database& database, const LinkSearch& search) {
  return with_clicks(database, numbered_page(database, search));
}

// The clicks of all links of the filter's owner and domains, without the deleted.
ClickCounts sum_clicks(Database& database, const LinkFilter& within);

struct TagSearch {
  enum class Order { kName, kLinks, kVisits, kClicks };

  LinkFilter within;
  std::optional<std::string> text;
  std::optional<std::string> after;  // if set, names sort byte by byte, and start after this one
  bool with_clicks = false;
  Order order = Order::kName;
  bool descending = false;
  std::int64_t offset = 0;
  std::int64_t limit = 0;
};

struct TagTotals {
  std::string tag;
  std::int64_t links = 0;
  std::int64_t clicks = 0;
  std::int64_t bots = 0;
};

struct FoundTags {
  std::vector<TagTotals> tags;
  std::int64_t total = 0;  // on all pages
};

FoundTags search_tags(Database& database, const TagSearch& search);

}  // namespace edgelink
