#pragma once

#include "create-service/postgres/postgres.hpp"

namespace edgelink {

// A change of owners or tags, which others follow in their own time. The migration that makes the
// table `link_events` says what each kind means.
struct LinkEvent {
  std::string kind;  // transfer, erase or rename
  std::string domain;
  std::string code;
  std::string owner;
  std::string tag;
  std::string new_tag;
};

bool has_link_events(Database& database);

// Removes the oldest events and returns them in order. Act on them in the same transaction.
std::vector<LinkEvent> take_link_events(Connection& connection, std::int64_t limit);

}  // namespace edgelink
