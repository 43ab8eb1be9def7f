#include "tools/cli/command.hpp"

#include <fmt/format.h>
#include <pwd.h>
#include <unistd.h>

#include <CLI/CLI.hpp>
#include <algorithm>
#include <cstdlib>
#include <iostream>

#include "common/text.hpp"
#include "common/utf8.hpp"
#include "create-service/base/embedded.hpp"
#include "create-service/base/json.hpp"
#include "create-service/base/log.hpp"
#include "tools/wiring/service.hpp"

namespace edgelink {
namespace {

template <typename T>
T usable(const std::optional<T>& value, std::string_view name, std::string_view wanted) {
  if (!value) throw UsageError(fmt::format("{} must be {}", name, wanted));
  return *value;
}

std::size_t character_count(std::string_view text) {
  return static_cast<std::size_t>(
      std::count_if(text.begin(), text.end(), [](char c) { return (c & 0xC0) != 0x80; }));
}

constexpr int kUsageStatus = 2;

void declare_option(CLI::App& app, const Option& option) {
  const std::string name(option.name);
  const std::string help(option.help);
  if (!is_positional(option) && option.value.empty()) {
    app.add_flag(name, help)->disable_flag_override();
    return;
  }
  CLI::Option* declared = app.add_option(name)->description(help);
  declared->type_name(std::string(option.value))->required(option.required);
  declared->default_str(std::string(option.fallback));
  if (option.repeats) declared->take_all();
  if (option.repeats && is_positional(option)) declared->expected(1, -1)->allow_extra_args();
  if (!option.choices.empty()) {
    declared->check(
        CLI::IsMember(std::vector<std::string>(option.choices.begin(), option.choices.end())));
  }
}

// A parser for the whole tree of commands.
class CommandLine {
 public:
  explicit CommandLine(std::vector<Command> commands) : commands_(std::move(commands)) {
    root_.set_version_flag("--version", "edgelink " + std::string(program_version()));
    root_.require_subcommand(0, 1);
    root_.get_formatter()->label("SUBCOMMAND", "COMMAND");
    declare_option(root_, config_option());
    for (const Command& command : commands_) {
      declare(command);
    }
  }

  int run(int argc, const char* const* argv) {
    try {
      root_.parse(argc, argv);
    } catch (const CLI::Success& done) {
      return root_.exit(done);
    } catch (const CLI::ParseError& error) {
      throw UsageError(error.what());
    }
    CLI::App* chosen = &root_;
    while (!chosen->get_subcommands().empty()) {
      chosen = chosen->get_subcommands().front();
    }
    const auto found = by_app_.find(chosen);
    if (found == by_app_.end()) {
      std::cerr << root_.help();
      return kUsageStatus;
    }
    run(*found->second, arguments_of(*found->second, *chosen));
    return 0;
  }

 private:
  void declare(const Command& command) {
    CLI::App* app = &root_;
    std::string path;
    for (std::string_view words = command.name; !words.empty();) {
      const std::string word(take_until(words, ' '));
      if (app != &root_ && !by_app_.contains(app)) {
        std::string listed = app->get_description();
        app->description(listed.append(listed.empty() ? "Commands: " : ", ").append(word));
      }
      CLI::App*& child = apps_[path += " " + word];
      if (child == nullptr) child = app->add_subcommand(word)->group("Commands");
      app = child;
    }
    app->description(std::string(command.summary))->footer(std::string(command.details));
    for (const Option& option : command.options) {
      declare_option(*app, option);
    }
    declare_option(*app, config_option());
    by_app_[app] = &command;
  }

  Arguments arguments_of(const Command& command, const CLI::App& app) const {
    Arguments::Values values;
    for (const Option& option : command.options) {
      const std::string name(option.name);
      values[name] = {app.get_option(name)->results(), std::string(option.fallback)};
    }
    const char* variable = std::getenv("EDGELINK_CONFIG");
    const CLI::App& with_config = app.count("--config") > 0 ? app : root_;
    values["--config"] = {with_config.get_option("--config")->results(),
                          variable == nullptr ? "" : variable};
    return Arguments(std::move(values));
  }

  static void run(const Command& command, const Arguments& arguments) {
    Service service(load_settings(all_settings(), arguments.text("--config")));
    std::string format = service.settings().text("log_format");
    if (format == "auto" && command.name == "serve" && isatty(STDERR_FILENO) == 0) format = "json";
    configure_log(service.settings().text("log_level"), format);
    command.run(service, arguments);
    if (!std::cout.flush()) throw std::runtime_error("cannot write to standard output");
  }

  const std::vector<Command> commands_;
  CLI::App root_{std::string(kProgramSummary), "edgelink"};
  std::map<std::string, CLI::App*> apps_;
  std::map<const CLI::App*, const Command*> by_app_;
};

}  // namespace

const Arguments::Value& Arguments::find(std::string_view name) const {
  const auto found = values_.find(name);
  if (found == values_.end()) throw std::logic_error("undeclared option " + std::string(name));
  return found->second;
}

const std::string& Arguments::text(std::string_view name) const {
  const Value& value = find(name);
  return value.given.empty() ? value.fallback : value.given.back();
}

std::int64_t Arguments::integer(std::string_view name, std::int64_t min, std::int64_t max) const {
  auto number = parse_number<std::int64_t>(text(name));
  if (number && (*number < min || *number > max)) number.reset();
  return usable(number, name, fmt::format("a whole number from {} to {}", min, max));
}

Duration Arguments::duration(std::string_view name) const {
  return usable(parse_duration(text(name)), name, "a duration such as 250ms or 7d");
}

std::optional<std::string> Arguments::optional_text(std::string_view name) const {
  if (!has(name)) return std::nullopt;
  if (!is_utf8(text(name))) throw UsageError(std::string(name) + " is not valid UTF-8");
  return text(name);
}

std::optional<std::int64_t> Arguments::optional_integer(std::string_view name, std::int64_t min,
                                                        std::int64_t max) const {
  return has(name) ? std::optional(integer(name, min, max)) : std::nullopt;
}

std::optional<Time> Arguments::optional_time(std::string_view name) const {
  if (!has(name)) return std::nullopt;
  return usable(parse_rfc3339(text(name)), name,
                "an RFC 3339 time with an offset, such as 2030-01-31T12:00:00Z");
}

std::optional<Time> Arguments::optional_time_from_now(std::string_view name) const {
  if (!has(name)) return std::nullopt;
  if (const auto from_now = parse_duration(text(name))) return current_time() + *from_now;
  return usable(parse_rfc3339(text(name)), name,
                "a duration such as 30d, of up to 100 years, or an RFC 3339 time with an offset, "
                "such as 2030-01-31T12:00:00Z");
}

void print_table(const std::vector<std::vector<std::string>>& rows) {
  std::vector<std::size_t> widths;
  for (const auto& row : rows) {
    widths.resize(std::max(widths.size(), row.size()));
    for (std::size_t i = 0; i < row.size(); ++i) {
      widths[i] = std::max(widths[i], character_count(printable(row[i])));
    }
  }
  for (const auto& row : rows) {
    std::string line;
    for (std::size_t i = 0; i < row.size(); ++i) {
      const std::string cell = printable(row[i]);
      line.append(cell).append(widths[i] + 2 - character_count(cell), ' ');
    }
    std::cout << line.substr(0, line.find_last_not_of(' ') + 1) << '\n';
  }
}

void print_json(const Json& value) {
  std::cout << json_text(value, 2) << '\n';
}

std::string command_line_actor() {
  if (const char* name = std::getenv("SUDO_USER")) return "cli:" + printable(name);
  const passwd* user = getpwuid(getuid());
  return "cli:" + (user != nullptr ? printable(user->pw_name) : std::to_string(getuid()));
}

int run_command_line(std::vector<Command> (*all_commands)(), int argc,
                     const char* const* argv) noexcept {
  try {
    return CommandLine(all_commands()).run(argc, argv);
  } catch (const ExitStatus& exit) {
    return exit.status;
  } catch (const UsageError& error) {
    std::cerr << "edgelink: " << error.what() << "\nRun it with --help for more.\n";
    return kUsageStatus;
  } catch (const std::exception& error) {
    std::cerr << "edgelink: " << error.what() << '\n';
    return 1;
  }
}

}  // namespace edgelink
