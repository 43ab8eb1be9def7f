#pragma once

#include <string_view>
#include <vector>

#include "tools/cli/command.hpp"

namespace edgelink {

inline constexpr std::string_view kProgramSummary =
    "URL shortener whose redirects never leave NGINX";

// The option that every command has.

Option config_option();

inline bool is_positional(const Option& option) {
  return !option.name.starts_with('-');
}

// Runs the command that the arguments name, and returns the program's exit status.
int run_command_line(std::vector<Command> (*all_commands)(), int argc,
                     const char* const* argv) noexcept;

}  // namespace edgelink
