#include "tools/cli/command_line.hpp"

#include <unistd.h>

#include <CLI/CLI.hpp>
#include <cstdlib>
#include <iostream>
#include <map>
#include <string>

#include "common/text.hpp"
#include "create-service/base/embedded.hpp"
#include "create-service/base/log.hpp"
#include "tools/wiring/service.hpp"

namespace edgelink {
namespace {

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
    return run(*found->second, arguments_of(*found->second, *chosen));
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

  static int run(const Command& command, const Arguments& arguments) {
    Service service(load_settings(all_settings(), arguments.text("--config")));
    std::string format = service.settings().text("log_format");
    if (format == "auto" && command.name == "serve" && isatty(STDERR_FILENO) == 0) format = "json";
    configure_log(service.settings().text("log_level"), format);
    const int status = command.run(service, arguments);
    if (!std::cout.flush()) throw std::runtime_error("cannot write to standard output");
    return status;
  }

  const std::vector<Command> commands_;
  CLI::App root_{std::string(kProgramSummary), "edgelink"};
  std::map<std::string, CLI::App*> apps_;
  std::map<const CLI::App*, const Command*> by_app_;
};

}  // namespace

Option config_option() {
  return {.name = "--config",
          .value = "FILE",
          .help = "Read settings from this TOML file. EDGELINK_CONFIG may name it instead."};
}

int run_command_line(std::vector<Command> (*all_commands)(), int argc,
                     const char* const* argv) noexcept {
  try {
    return CommandLine(all_commands()).run(argc, argv);
  } catch (const UsageError& error) {
    std::cerr << "edgelink: " << error.what() << "\nRun it with --help for more.\n";
    return kUsageStatus;
  } catch (const std::exception& error) {
    std::cerr << "edgelink: " << error.what() << '\n';
    return 1;
  }
}

}  // namespace edgelink
