#include "create-service/base/feature.hpp"

#include <array>
#include <iostream>
#include <utility>

#include "tools/reference/references.hpp"

namespace edgelink {
namespace {

constexpr std::array<std::pair<std::string_view, std::string (*)()>, 6> kReferences{{
    {"settings", settings_markdown},
    {"commands", commands_markdown},
    {"metrics", metrics_markdown},
    {"man", man_page},
    {"bash", bash_completion},
    {"zsh", zsh_completion},
}};

int run_reference(Service& /*service*/, const Arguments& arguments) {
  for (const auto& [name, write] : kReferences) {
    if (name == arguments.text("KIND")) std::cout << write();
  }
  return 0;
}

}  // namespace

Feature cli_feature() {
  Option kind{.name = "KIND", .help = "Which to print.", .required = true};
  for (const auto& [name, write] : kReferences) {
    kind.choices.push_back(name);
  }
  return {.commands = {{
              .name = "reference",
              .summary = "Print a reference in Markdown, the man page or shell completion.",
              .options = {kind},
              .run = run_reference,
          }}};
}

}  // namespace edgelink
