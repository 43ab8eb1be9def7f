#include "tools/reference/reference_command.hpp"

#include <array>
#include <iostream>

#include "tools/reference/references.hpp"
#include "tools/wiring/service.hpp"

namespace edgelink {
namespace {

using Commands = std::vector<Command>;

constexpr std::array<std::pair<std::string_view, std::string (*)(const Commands&)>, 6> kReferences{{
    {"settings", [](const Commands&) { return settings_markdown(); }},
    {"commands", commands_markdown},
    {"metrics", [](const Commands&) { return metrics_markdown(); }},
    {"man", man_page},
    {"bash", bash_completion},
    {"zsh", zsh_completion},
}};

}  // namespace

Command reference_command(Commands (*all_commands)()) {
  Option kind{.name = "KIND", .help = "Which to print.", .required = true};
  for (const auto& [name, write] : kReferences) {
    kind.choices.push_back(name);
  }
  return {.name = "reference",
          .summary = "Print a reference in Markdown, the man page or shell completion.",
          .options = {kind},
          .run = [all_commands](Service&, const Arguments& arguments) {
            for (const auto& [name, write] : kReferences) {
              if (name == arguments.text("KIND")) std::cout << write(all_commands());
            }
            return 0;
          }};
}

}  // namespace edgelink
