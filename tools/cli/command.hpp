#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <optional>
#include <stdexcept>
#include <string>
#include <string_view>
#include <vector>

#include "create-service/base/json_fwd.hpp"
#include "create-service/base/printable.hpp"
#include "create-service/base/time.hpp"

namespace edgelink {

class Service;

struct Option {
  std::string_view name;   // "--rate", or "OWNER" for a positional argument
  std::string_view value;  // what help calls an option's value, "RATE"; empty for a flag
  std::string_view help;   // whole sentences
  std::string_view fallback;
  bool required = false;
  bool repeats = false;
  std::vector<std::string_view> choices;
};

// Every command has this one.
inline Option config_option() {
  return {.name = "--config",
          .value = "FILE",
          .help = "Read settings from this TOML file. EDGELINK_CONFIG may name it instead."};
}

inline Option json_option() {
  return {.name = "--json", .help = "Print JSON."};
}

inline Option domain_filter_option() {
  return {.name = "--domain",
          .value = "HOST",
          .help = "Only links on this short domain, which may be `default`."};
}

inline Option domain_option() {
  return {.name = "--domain", .value = "HOST", .help = "The short domain, if not the default."};
}

// Ends the program with status 2.
struct UsageError : std::runtime_error {
  using std::runtime_error::runtime_error;
};

// Ends the program with this status, when the command has already printed what is wrong.
struct ExitStatus {
  int status;
};

// What was typed, by Option::name. Every command also has "--config".
struct Arguments {
  struct Value {
    std::vector<std::string> given;
    std::string fallback;
  };
  std::map<std::string_view, Value> values;

  // Whether the flag, option or argument was typed.
  bool has(std::string_view name) const { return !list(name).empty(); }
  const std::vector<std::string>& list(std::string_view name) const {
    return values.at(name).given;
  }

  // What was typed, or else the fallback. A bad value is a UsageError.
  const std::string& text(std::string_view name) const;
  std::int64_t integer(std::string_view name, std::int64_t min, std::int64_t max) const;
  Duration duration(std::string_view name) const;

  // Empty unless it was typed. The text is valid UTF-8.
  std::optional<std::string> optional_text(std::string_view name) const;
  std::optional<std::int64_t> optional_integer(std::string_view name, std::int64_t min,
                                               std::int64_t max) const;
  std::optional<Time> optional_time(std::string_view name) const;

  // A time, or a duration from now.
  std::optional<Time> optional_time_from_now(std::string_view name) const;
};

// If `run` throws anything but a UsageError or an ExitStatus, it is printed and the status is 1.
struct Command {
  std::string_view name;     // "import", or "keys add"
  std::string_view summary;  // one sentence
  std::string_view details;  // any more, for --help and the manual
  std::vector<Option> options;
  std::function<void(Service&, const Arguments&)> run;
};

// Aligned columns on standard output. Control characters in cells are escaped.
void print_table(const std::vector<std::vector<std::string>>& rows);

void print_json(const Json& value);

// Who runs the command, for a link's history: "cli:" and the user's name.
std::string command_line_actor();

// The groups' items, one after another.
template <typename T>
std::vector<T> concatenated(std::initializer_list<std::vector<T>> groups) {
  std::vector<T> all;
  for (const std::vector<T>& group : groups) {
    all.insert(all.end(), group.begin(), group.end());
  }
  return all;
}

inline constexpr auto options_of = concatenated<Option>;

inline constexpr std::string_view kProgramSummary =
    "URL shortener whose redirects never leave NGINX";

inline bool is_positional(const Option& option) {
  return !option.name.starts_with('-');
}

// Runs the command that the arguments name, and returns the program's exit status.
int run_command_line(const std::vector<Command>& commands, int argc, const char* const* argv);

// The commands that have a folder of their own.
Command doctor_command();
Command export_command();
Command import_command();
Command tune_command();
Command up_command();
// The references describe this command too, so the list is asked for only when it runs.
Command reference_command(std::vector<Command> (*all_commands)());

// What --domain names: a host, or nothing for the default domain.
std::string named_domain(const Arguments& arguments);
// The key of the domain that domain_filter_option() names, if it was given.
std::optional<std::string> domain_filter(Service& service, const Arguments& arguments);

}  // namespace edgelink
