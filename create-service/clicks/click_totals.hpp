#pragma once

#include <cstdint>
#include <string_view>
#include <vector>

#include "common/link_key.hpp"
#include "create-service/postgres/postgres.hpp"

// Each clicked link's total. It also holds the link's owner, so that an index can rank one owner's
// links.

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

// The writers below take each link once, and lock the totals in key order, so none can deadlock.
struct LinkTotal {
  std::string_view domain;
  std::string_view code;
  std::string_view owner;
  std::int64_t clicks = 0;
  std::int64_t bots = 0;
};

void add_to_totals(Connection& connection, const std::vector<LinkTotal>& added, bool from_cdn_log);

// `clicks` is what another shortener had counted. A total's imported part rises to it, and never
// falls.
void raise_imported_clicks(Connection& connection, const std::vector<LinkTotal>& links);

void set_owners_of_totals(Connection& connection, const std::vector<LinkTotal>& links);

}  // namespace edgelink
