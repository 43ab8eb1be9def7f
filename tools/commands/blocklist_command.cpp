#include <fmt/core.h>
#include <fmt/format.h>

#include <cstdio>

#include "create-service/abuse/blocklist_file.hpp"
#include "tools/commands/commands.hpp"

namespace edgelink {
namespace {

int show_blocklist(Service&, const Arguments& arguments) {
  const SkippedLines skipped =
      read_blocklist_file(arguments.text("FILE"), [](BlocklistEntry entry) {
        fmt::print("{}{}\n", entry.host, entry.path_and_query == "/" ? "" : entry.path_and_query);
      });
  if (skipped.count == 0) return 0;
  fmt::print(stderr, "unusable lines: {} (first: {})\n", skipped.count, skipped.first);
  return 1;
}

}  // namespace

Command blocklist_command() {
  return {
      .name = "blocklist show",
      .summary = "Print a blocklist file's entries as the service reads them.",
      .details = "Fails if the service would skip a line.",
      .options = {{.name = "FILE", .help = "The file, or - for standard input.", .required = true}},
      .run = show_blocklist};
}

}  // namespace edgelink
