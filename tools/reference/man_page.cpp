#include <fmt/format.h>
#include <fmt/ranges.h>

#include "create-service/base/embedded.hpp"
#include "tools/cli/command_line.hpp"
#include "tools/reference/references.hpp"

namespace edgelink {
namespace {

constexpr std::string_view kManPageEnd = R"(.SH ENVIRONMENT
Each setting can be given as a variable, which overrides the file:
\fBpurge.delay\fR is \fBEDGELINK_PURGE_DELAY\fR.
The usual ones are \fBEDGELINK_POSTGRES\fR, \fBEDGELINK_REDIS\fR, \fBEDGELINK_LISTEN\fR and
\fBEDGELINK_BASE_URL\fR.
\fBedgelink reference settings\fR lists them all.
.SH EXIT STATUS
0 on success, 1 on failure, and 2 for a mistake in the arguments.
.SH SEE ALSO
.BR nginx (8)
)";

// One line of roff, with `code` in bold.
std::string roff_line(std::string_view text) {
  std::string line = "\\&";
  bool in_code = false;
  for (const char c : text) {
    if (c == '`') {
      in_code = !in_code;
      line += in_code ? "\\fB" : "\\fR";
    } else if (c == '\\' || c == '-') {
      line += c == '-' ? "\\-" : "\\e";
    } else {
      line += c == '\n' ? ' ' : c;
    }
  }
  return line + '\n';
}

std::string roff_option(const Option& option) {
  return ".TP\n" + roff_line("`" + option_syntax(option) + "`") +
         roff_line(option_description(option));
}

}  // namespace

std::string option_syntax(const Option& option) {
  if (is_positional(option)) return fmt::format("{}{}", option.name, option.repeats ? "..." : "");
  return fmt::format("{}{}{}", option.name, option.value.empty() ? "" : " ", option.value);
}

std::string command_syntax(const Command& command) {
  std::string syntax = fmt::format("edgelink {} [OPTIONS]", command.name);
  for (const Option& option : command.options) {
    if (option.required) {
      syntax += " " + option_syntax(option);
    } else if (is_positional(option)) {
      syntax += " [" + option_syntax(option) + "]";
    }
  }
  return syntax;
}

std::string option_description(const Option& option) {
  std::string text(option.help);
  if (!option.choices.empty())
    text += fmt::format(" One of `{}`.", fmt::join(option.choices, "`, `"));
  if (!option.fallback.empty()) text += fmt::format(" Default: `{}`.", option.fallback);
  if (option.repeats && !is_positional(option)) text += " May be repeated.";
  return text;
}

std::string man_page(const std::vector<Command>& commands) {
  std::string page = fmt::format(
      ".TH EDGELINK 1 \"\" \"edgelink {}\" \"User Commands\"\n.SH NAME\nedgelink \\- {}\n"
      ".SH SYNOPSIS\n\\fBedgelink\\fR \\fICOMMAND\\fR [\\fIOPTIONS\\fR]\n"
      ".SH OPTIONS\nEvery command takes these.\n",
      program_version(), kProgramSummary);
  page += roff_option(config_option()) +
          roff_option({.name = "--help", .help = "Describe the command."});
  page += ".SH COMMANDS\n";
  for (const Command& command : commands) {
    page += ".SS " + roff_line(command_syntax(command)) + roff_line(command.summary);
    if (!command.details.empty()) page += roff_line(command.details);
    for (const Option& option : command.options) {
      page += roff_option(option);
    }
  }
  return page.append(kManPageEnd);
}

}  // namespace edgelink
