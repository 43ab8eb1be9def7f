#pragma once

#include <cstdint>
#include <string_view>
#include <vector>

#include "common/link_key.hpp"
#include "create-service/postgres/postgres.hpp"

// The statements that read and add to links' totals. A total also holds its link's owner, and a
// copy of its tags.

namespace edgelink {

struct ClickCounts {
  std::int64_t clicks = 0;
  std::int64_t bots = 0;

  void operator+=(const ClickCounts& more) {
    clicks += more.clicks;
    bots += more.bots;
  }
};

// Each link's totals, in the order of `keys`.
std::vector<ClickCounts> click_totals(Database& database, const std::vector<LinkKey>& keys);

struct NewClicks {
  std::string_view domain;
  std::string_view code;
  std::int64_t clicks = 0;
  std::int64_t bots = 0;
};

// Each returns a row for each link that it counted: its position in `added`, its owner and its
// tags. The first takes only links whose totals have a copy of the tags. The second takes any link
// that exists, makes that copy, and costs more. No link may come twice. Other writers lock totals
// in key order, so give them in that order. A transaction that calls both can still deadlock with
// such a writer, and whichever loses tries again.
Result add_to_tagged_totals(Connection& connection, const std::vector<NewClicks>& added,
                            bool from_cdn_log);
Result add_to_other_totals(Connection& connection, const std::vector<NewClicks>& added,
                           bool from_cdn_log);

// Whether a link's tags have changed since drop_changed_tags().
bool have_tags_changed(Database& database);

// Drops the copies of those links' tags. No add_to_other_totals() may be under way, since it could
// have read the earlier tags and would copy them afterwards.
void drop_changed_tags(Connection& connection);

}  // namespace edgelink
