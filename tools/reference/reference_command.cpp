#include <fmt/format.h>
#include <fmt/ranges.h>

#include <boost/algorithm/string/replace.hpp>
#include <iostream>
#include <map>
#include <nlohmann/json.hpp>
#include <vector>

#include "common/text.hpp"
#include "create-service/base/embedded.hpp"
#include "create-service/base/metrics.hpp"
#include "tools/cli/command.hpp"
#include "tools/wiring/service.hpp"

// Each reference is written from the program's own declarations.
namespace edgelink {
namespace {

std::string markdown_text(std::string_view text) {
  std::string escaped;
  bool in_code = false;
  for (const char c : text) {
    if (c == '`') in_code = !in_code;
    if ((c == '<' || c == '*') && !in_code) escaped += '\\';
    escaped += c;
  }
  return escaped;
}

std::string markdown_row(std::initializer_list<std::string_view> cells) {
  std::string row = "|";
  for (const std::string_view cell : cells) {
    row += " " + boost::replace_all_copy(markdown_text(cell), "|", "\\|") + " |";
  }
  return boost::replace_all_copy(row, "\n", " ") + '\n';
}

std::string as_code(std::string_view text) {
  return text.empty() ? "" : fmt::format("`{}`", text);
}

std::string setting_row(const Setting& setting) {
  // The spaces let a long list wrap.
  const std::string fallback = boost::replace_all_copy(std::string(setting.fallback), ",", ", ");
  return markdown_row({as_code(setting.name),
                       setting.secret ? "a secret" : accepted_values(setting),
                       setting.required ? "required" : as_code(fallback), setting.help});
}

std::string settings_markdown() {
  const std::string header = "| setting | value | default | meaning |\n|---|---|---|---|\n";
  nlohmann::ordered_map<std::string, std::string> sections;  // by heading, in order of first use
  for (const Setting& setting : all_settings()) {
    if (setting.type == SettingType::kTables) {
      std::string& body = sections[fmt::format("`[[{}]]`", setting.name)];
      body = markdown_text(setting.help) + "\n\n" + header;
      for (const Setting& field : setting.fields) {
        body += setting_row(field);
      }
      continue;
    }
    const std::string_view table = setting.name.substr(0, setting.name.rfind('.'));
    std::string& body =
        sections[table == setting.name ? "Top level" : fmt::format("`[{}]`", table)];
    body += (body.empty() ? header : "") + setting_row(setting);
  }
  std::string text;
  for (const auto& [heading, body] : sections) {
    text += fmt::format("{}## {}\n\n{}", text.empty() ? "" : "\n", heading, body);
  }
  return text;
}

std::string commands_markdown(const std::vector<Command>& commands) {
  std::string text = "| command | does |\n|---|---|\n";
  for (const Command& command : commands) {
    text += markdown_row({as_code(command.name), command.summary});
  }
  return text;
}

std::string metrics_markdown() {
  std::string text = "| metric | type | labels | meaning |\n|---|---|---|---|\n";
  for (const auto& [name, metric] : all_metrics()) {
    text += markdown_row({as_code(metric->name), metric->type,
                          as_code(fmt::to_string(fmt::join(metric->label_names, "`, `"))),
                          metric->help});
  }
  return text;
}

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

Option help_option() {
  return {.name = "--help", .help = "Describe the command."};
}

// "--rate RATE"
std::string option_syntax(const Option& option) {
  if (is_positional(option)) return fmt::format("{}{}", option.name, option.repeats ? "..." : "");
  return fmt::format("{}{}{}", option.name, option.value.empty() ? "" : " ", option.value);
}

// "edgelink keys add [OPTIONS] OWNER"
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

std::string roff_option(const Option& option) {
  std::string text(option.help);
  if (!option.choices.empty())
    text += fmt::format(" One of `{}`.", fmt::join(option.choices, "`, `"));
  if (!option.fallback.empty()) text += fmt::format(" Default: `{}`.", option.fallback);
  if (option.repeats && !is_positional(option)) text += " May be repeated.";
  return ".TP\n" + roff_line("`" + option_syntax(option) + "`") + roff_line(text);
}

std::string man_page(const std::vector<Command>& commands) {
  std::string page = fmt::format(
      ".TH EDGELINK 1 \"\" \"edgelink {}\" \"User Commands\"\n.SH NAME\nedgelink \\- {}\n"
      ".SH SYNOPSIS\n\\fBedgelink\\fR \\fICOMMAND\\fR [\\fIOPTIONS\\fR]\n"
      ".SH OPTIONS\nEvery command takes these.\n",
      program_version(), kProgramSummary);
  page += roff_option(config_option()) + roff_option(help_option()) + ".SH COMMANDS\n";
  for (const Command& command : commands) {
    page += ".SS " + roff_line(command_syntax(command)) + roff_line(command.summary);
    if (!command.details.empty()) page += roff_line(command.details);
    for (const Option& option : command.options) {
      page += roff_option(option);
    }
  }
  return page.append(kManPageEnd);
}

// What may follow some words of the command line.
struct Continuations {
  std::map<std::string, std::string> commands;  // each with its summary
  std::vector<Option> options{config_option(), help_option()};
};

// By those words, joined by underscores: "edgelink", "edgelink_keys", "edgelink_keys_add".
std::map<std::string, Continuations> command_tree(const std::vector<Command>& commands) {
  std::map<std::string, Continuations> tree;
  for (const Command& command : commands) {
    std::string path = "edgelink";
    for (std::string_view words = command.name; !words.empty();) {
      const std::string word(take_until(words, ' '));
      std::string& summary = tree[path].commands[word];
      summary.append(summary.empty() ? "" : ", ").append(words.empty() ? command.summary : words);
      path += "_" + word;
    }
    std::vector<Option>& options = tree[path].options;
    options.insert(options.end(), command.options.begin(), command.options.end());
  }
  return tree;
}

// For the inside of single quotes, and of a zsh description.
std::string zsh_text(std::string_view text) {
  std::string escaped;
  for (const char c : text) {
    if (c == '[' || c == ']' || c == '\\') escaped += '\\';
    if (c == '\'') escaped += "'\\'";
    if (c != '`') escaped += c == '\n' ? ' ' : c;
  }
  return escaped;
}

std::string zsh_argument(const Option& option) {
  const std::string action =
      option.choices.empty() ? "_files" : fmt::format("({})", fmt::join(option.choices, " "));
  const char* repeats = option.repeats ? "*" : "";
  if (is_positional(option)) return fmt::format("'{}:{}:{}'", repeats, option.name, action);
  if (option.value.empty()) return fmt::format("'{}[{}]'", option.name, zsh_text(option.help));
  return fmt::format("'{}{}=[{}]:value:{}'", repeats, option.name, zsh_text(option.help), action);
}

std::string bash_completion(const std::vector<Command>& commands) {
  std::vector<std::string> paths;
  std::string after_option;
  std::string elsewhere;
  for (const auto& [path, next] : command_tree(commands)) {
    paths.push_back(path);
    std::vector<std::string_view> words;
    std::vector<std::string_view> options;
    words.reserve(next.commands.size());
    for (const auto& [word, summary] : next.commands) {
      words.push_back(word);
    }
    for (const Option& option : next.options) {
      if (is_positional(option)) {
        words.insert(words.end(), option.choices.begin(), option.choices.end());
        continue;
      }
      options.push_back(option.name);
      if (option.value.empty()) continue;
      after_option += fmt::format("    {}/{}) words='{}' ;;\n", path, option.name,
                                  fmt::join(option.choices, " "));
    }
    elsewhere += fmt::format("    {}/*) words='{}' options='{}' ;;\n", path, fmt::join(words, " "),
                             fmt::join(options, " "));
  }
  return fmt::format(R"sh(_edgelink() {{
  local typed=${{COMP_WORDS[COMP_CWORD]}} path=edgelink word words= options=
  local previous=${{COMP_WORDS[COMP_CWORD-1]}}
  # Bash makes three words of --option=value.
  [[ $previous == = ]] && previous=${{COMP_WORDS[COMP_CWORD-2]}}
  [[ $typed == = ]] && typed=
  for word in "${{COMP_WORDS[@]:1:COMP_CWORD-1}}"; do
    case ${{path}}_$word in {}) path+=_$word ;; esac
  done
  case ${{path}}/$previous in
{}{}  esac
  [[ $typed == -* ]] && words=$options
  mapfile -t COMPREPLY < <(compgen -W "$words" -- "$typed")
}}
complete -o default -F _edgelink edgelink
)sh",
                     fmt::join(paths, "|"), after_option, elsewhere);
}

std::string zsh_completion(const std::vector<Command>& commands) {
  std::string script = "#compdef edgelink\n";
  for (const auto& [path, next] : command_tree(commands)) {
    script += fmt::format("\n_{}() {{\n  local context state state_descr line\n  _arguments", path);
    for (const Option& option : next.options) {
      script += " \\\n    " + zsh_argument(option);
    }
    if (!next.commands.empty()) {
      script += " \\\n    '1: :->command' '*:: :->rest'\n  local -a choices=(\n";
      for (const auto& [word, summary] : next.commands) {
        script += fmt::format("    '{}:{}'\n", word, zsh_text(summary));
      }
      script += fmt::format(R"(  )
  case $state in
    command) _describe command choices ;;
    rest) _call_function - _{}_$words[1] ;;
  esac)",
                            path);
    }
    script += "\n}\n";
  }
  return script + "\n_edgelink \"$@\"\n";
}

}  // namespace

Command reference_command(std::vector<Command> (*all_commands)()) {
  return {.name = "reference",
          .summary = "Print a reference in Markdown, the man page or shell completion.",
          .options = {{.name = "KIND",
                       .help = "Which to print.",
                       .required = true,
                       .choices = {"settings", "commands", "metrics", "man", "bash", "zsh"}}},
          .run = [all_commands](Service&, const Arguments& arguments) {
            const std::string& kind = arguments.text("KIND");
            if (kind == "settings") std::cout << settings_markdown();
            if (kind == "commands") std::cout << commands_markdown(all_commands());
            if (kind == "metrics") std::cout << metrics_markdown();
            if (kind == "man") std::cout << man_page(all_commands());
            if (kind == "bash") std::cout << bash_completion(all_commands());
            if (kind == "zsh") std::cout << zsh_completion(all_commands());
          }};
}

}  // namespace edgelink
