#include "create-service/links/link_events.hpp"

namespace edgelink {

bool has_link_events(Database& database) {
  return !database.query("SELECT min(id) FROM link_events")[0].is_null(0);
}

std::vector<LinkEvent> oldest_link_events(Connection& connection, std::int64_t limit) {
  // On Citus an event can show before the change that wrote it. An erased link would then seem to
  // have its tags still, so such an event is left for later.
  const auto is_early = [&](const LinkEvent& event) {
    return event.kind == "erase" &&
           !connection
                .query(
                    "SELECT code FROM links WHERE domain = $1 AND code = $2 AND erased_at IS NULL",
                    {event.domain, event.code})
                .empty();
  };
  std::vector<LinkEvent> events;
  for (const Row row : connection.query("SELECT id, kind, domain, code, owner, tag, new_tag FROM "
                                        "link_events ORDER BY id LIMIT $1",
                                        {limit})) {
    const auto text = [&](int column) { return std::string(row.text(column)); };
    LinkEvent event{row.integer(0), text(1), text(2), text(3), text(4), text(5), text(6)};
    if (!is_early(event)) events.push_back(std::move(event));
  }
  return events;
}

void delete_link_events(Connection& connection, const std::vector<LinkEvent>& events) {
  connection.query("DELETE FROM link_events WHERE id = ANY ($1::bigint[])",
                   {array_of(events, &LinkEvent::id)});
}

// A rename may commit between the two statements. The links come first, so one of them sees it.
bool is_tag_in_use(Connection& connection, const LinkEvent& event) {
  const auto has_any = [&](const std::string& rows) {
    const std::string sql = "SELECT count(*) > 0 FROM " + rows + " AND owner = $2 AND domain = $3";
    return connection.query(sql, {event.tag, event.owner, event.domain})[0].boolean(0);
  };
  return has_any("links WHERE tags @> ARRAY[$1::text]") ||
         has_any("link_events WHERE kind = 'rename' AND tag = $1");
}

}  // namespace edgelink
