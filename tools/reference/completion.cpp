#include <fmt/format.h>
#include <fmt/ranges.h>

#include <map>
#include <vector>

#include "common/text.hpp"
#include "tools/cli/command_line.hpp"
#include "tools/reference/references.hpp"

namespace edgelink {
namespace {

// What may follow some words of the command line.
struct Continuations {
  std::map<std::string, std::string> commands;  // each with its summary
  std::vector<Option> options{config_option(), {.name = "--help", .help = "Describe the command."}};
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

}  // namespace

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

}  // namespace edgelink
