#pragma once

#include <string>

#include "tools/cli/command.hpp"

namespace edgelink {

// Each is written from the program's own declarations.

std::string settings_markdown();
std::string commands_markdown(const std::vector<Command>& commands);
std::string metrics_markdown();
std::string man_page(const std::vector<Command>& commands);
std::string bash_completion(const std::vector<Command>& commands);
std::string zsh_completion(const std::vector<Command>& commands);

// "--rate RATE"
std::string option_syntax(const Option& option);

// "edgelink keys add [OPTIONS] OWNER"
std::string command_syntax(const Command& command);

// The help, with any choices and default.
std::string option_description(const Option& option);

}  // namespace edgelink
