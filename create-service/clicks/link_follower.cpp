#include "create-service/clicks/click_jobs.hpp"

#include <map>
#include <ranges>
#include <string_view>
#include <utility>

#include "create-service/clicks/counting.hpp"
#include "create-service/clicks/period_sums.hpp"
#include "create-service/links/link_events.hpp"

namespace edgelink {
namespace {

constexpr std::int64_t kEventsAtOnce = 2000;

// Returns whether there may be more.
bool follow_some(Database& database) {
  ClickTransaction transaction(database);
  Connection& connection = transaction.connection;
  // A round that read a tag before its change may still be adding to that tag's sums.
  transaction.lock_progress();
  const std::vector<LinkEvent> events = oldest_link_events(connection, kEventsAtOnce);
  std::map<std::pair<std::string_view, std::string_view>, LinkTotal> latest_owners;
  for (const LinkEvent& event : events) {
    const SubjectKey group{event.tag, event.owner, event.domain};
    if (event.kind == "transfer") {
      latest_owners[{event.domain, event.code}] = {event.domain, event.code, event.owner};
    } else if (event.kind == "rename") {
      move_group(connection, group, event.new_tag);
      delete_link_events(connection, {event});
    } else if (!event.tag.empty() && !is_tag_in_use(connection, event)) {
      move_group(connection, group, std::nullopt);
    }
  }
  const auto totals = std::views::values(latest_owners);
  set_owners_of_totals(connection, {totals.begin(), totals.end()});
  delete_link_events(connection, events);
  transaction.commit();
  return std::ssize(events) == kEventsAtOnce;
}

}  // namespace

void follow_link_events(Database& database, const std::stop_token& stop) {
  for (bool more = has_link_events(database); more && !stop.stop_requested();) {
    more = follow_some(database);
  }
}

}  // namespace edgelink
