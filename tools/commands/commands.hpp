#pragma once

#include "tools/cli/command.hpp"
#include "tools/wiring/service.hpp"

namespace edgelink {

// In the order in which help and references list them.
std::vector<Command> all_commands();

Command migrate_command();
std::vector<Command> key_commands();
std::vector<Command> link_commands();
std::vector<Command> block_commands();
Command blocklist_command();
Command disable_command();
Command purge_command();
Command stats_command();
Command clicks_import_command();
Command clicks_export_command();
Command warm_command();

// The link that CODE and --domain name.
Link named_link(Service& service, const Arguments& arguments);

// The user who runs the command, and --reason.
Attribution attribution_in(const Arguments& arguments);

}  // namespace edgelink
