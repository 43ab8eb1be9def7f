#pragma once

#include "create-service/postgres/postgres.hpp"

namespace edgelink {

// A change of owners or tags, which others follow in their own time. The migration that makes the
// table `link_events` says what each kind means.
struct LinkEvent {
  std::int64_t id = 0;
  std::string kind;  // transfer, erase or rename
  std::string domain;
  std::string code;
  std::string owner;
  std::string tag;
  std::string new_tag;
};

bool has_link_events(Database& database);

// Act on them in order, and delete them in the same transaction.
std::vector<LinkEvent> oldest_link_events(Connection& connection, std::int64_t limit);
void delete_link_events(Connection& connection, const std::vector<LinkEvent>& events);

// Whether a link has the event's tag, or had it until a rename that is still in the table. Ids are
// not in the order of commits, so delete each rename as soon as it has been acted on.
bool is_tag_in_use(Connection& connection, const LinkEvent& event);

}  // namespace edgelink
