#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "create-service/links/link.hpp"
#include "tools/cli/command.hpp"

namespace edgelink {

class Connection;
class Service;
struct Request;

std::optional<Link> find_link(Connection& connection, LinkKey key);

// Throws a 404 Problem if there is none. `domain` is as a user typed it. This and the next borrow a
// connection, so call them before taking your own.
Link existing_link(Service& service, std::string_view domain, std::string_view code);

// The link that a request's {code} and ?domain= name. Another owner's link is the same 404 as a
// missing one, unless the caller is an admin.
Link requested_link(Service& service, const Request& request);

// For commands: existing_link(service, arguments.text("--domain"), code).
inline Option domain_option() {
  return {.name = "--domain", .value = "HOST", .help = "The short domain, if not the default."};
}

// Who made a change, and why.
struct Attribution {
  std::string actor;   // an API key's owner, command_line_actor(), or a job such as "blocklist"
  std::string reason;  // may be empty; one that reason_fault() refuses is a 400 Problem
};

// "cli:" and the name of the user who runs the command.
std::string command_line_actor();

struct StateChange {
  std::vector<std::string> changed;  // joined() keys; missing and unchanged links are left out
  std::int64_t seq = 0;              // a log position at or after the last change to any of them
};

// One statement, which also writes the history and the log: a transaction of its own, or the last
// statement of yours. Keep to some thousands of keys at a time.
StateChange disable_links(Connection& connection, const std::vector<LinkKey>& keys,
                          const Attribution& attribution);
StateChange restore_links(Connection& connection, const std::vector<LinkKey>& keys,
                          const Attribution& attribution);

// Restores one link and returns it as it now is. A target that could not be created today, such as
// a blocklisted one, is a 400 Problem. It borrows a connection.
Link restore_link(Service& service, const Link& link, const Attribution& attribution);

// The latest 1,000 disables and restores, newest first, as the API shows them.
Json link_history_json(Connection& connection, LinkKey key);

}  // namespace edgelink
