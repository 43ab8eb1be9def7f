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
#include "create-service/links/domains/domain_table.hpp"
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
    if (option.repeats) declared->delimiter(',');
    declared->check(
        CLI::IsMember(std::vector<std::string>(option.choices.begin(), option.choices.end())));
  }
}

// The parser for "keys add" is beneath the one for "keys", which is added if it is new.
CLI::App& declare_command(CLI::App& root, const Command& command) {
  CLI::App* app = &root;
  for (std::string_view words = command.name; !words.empty();) {
    const std::string word(take_until(words, ' '));
    const bool is_only_a_group = app->get_option_no_throw("--config") == nullptr;
    if (is_only_a_group) {
      std::string listed = app->get_description();
      app->description(listed.append(listed.empty() ? "Commands: " : ", ").append(word));
    }
    const auto known = app->get_subcommands([&](CLI::App* one) { return one->check_name(word); });
    app = known.empty() ? app->add_subcommand(word)->group("Commands") : known.front();
  }
  app->description(std::string(command.summary))->footer(std::string(command.details));
  for (const Option& option : options_of({command.options, {config_option()}})) {
    declare_option(*app, option);
  }
  return *app;
}

void run_command(const Command& command, const CLI::App& app, const CLI::App& root) {
  Arguments arguments;
  for (const Option& option : command.options) {
    arguments.values[option.name] = {app.get_option(std::string(option.name))->results(),
                                     std::string(option.fallback)};
  }
  const char* variable = std::getenv("EDGELINK_CONFIG");
  const CLI::App& with_config = app.count("--config") > 0 ? app : root;
  arguments.values["--config"] = {with_config.get_option("--config")->results(),
                                  variable == nullptr ? "" : variable};

  Service service(load_settings(all_settings(), arguments.text("--config")));
  std::string format = service.settings().text("log_format");
  if (format == "auto" && command.name == "serve" && isatty(STDERR_FILENO) == 0) format = "json";
  configure_log(service.settings().text("log_level"), format);
  command.run(service, arguments);
  if (!std::cout.flush()) throw std::runtime_error("cannot write to standard output");
}

}  // namespace

const std::string& Arguments::text(std::string_view name) const {
  const Value& value = values.at(name);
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

std::string named_domain(const Arguments& arguments) {
  const std::string name = arguments.optional_text("--domain").value_or("");
  return name == "default" ? "" : name;
}

// A domain that has left the settings keeps its links. Any other name that is not listed is a typo,
// and must not pass for a domain without links.
std::optional<std::string> domain_filter(Service& service, const Arguments& arguments) {
  if (!arguments.has("--domain")) return std::nullopt;
  const std::string key = service.domains().key_of(named_domain(arguments));
  Connection connection = service.database().connection();
  return domain_has_links(connection, key) ? key : service.domains().configured_key_of(key);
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

int run_command_line(const std::vector<Command>& commands, int argc, const char* const* argv) try {
  CLI::App root(std::string(kProgramSummary), "edgelink");
  root.set_version_flag("--version", "edgelink " + std::string(program_version()));
  root.require_subcommand(0, 1);
  root.get_formatter()->label("SUBCOMMAND", "COMMAND");
  declare_option(root, config_option());
  std::map<const CLI::App*, const Command*> by_parser;
  for (const Command& command : commands) {
    by_parser[&declare_command(root, command)] = &command;
  }
  try {
    root.parse(argc, argv);
  } catch (const CLI::Success& done) {
    return root.exit(done);
  } catch (const CLI::ParseError& error) {
    throw UsageError(error.what());
  }
  const CLI::App* chosen = &root;
  while (!chosen->get_subcommands().empty()) {
    chosen = chosen->get_subcommands().front();
  }
  if (!by_parser.contains(chosen)) {
    std::cerr << root.help();
    return kUsageStatus;
  }
  run_command(*by_parser[chosen], *chosen, root);
  return 0;
} catch (const ExitStatus& exit) {
  return exit.status;
} catch (const UsageError& error) {
  std::cerr << "edgelink: " << error.what() << "\nRun it with --help for more.\n";
  return kUsageStatus;
} catch (const std::exception& error) {
  std::cerr << "edgelink: " << error.what() << '\n';
  return 1;
}

}  // namespace edgelink
