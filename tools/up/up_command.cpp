#include <unistd.h>

#include <boost/algorithm/string/replace.hpp>
#include <cstdlib>
#include <filesystem>
#include <iostream>

#include "common/text.hpp"
#include "create-service/base/crypto.hpp"
#include "create-service/base/http_client.hpp"
#include "create-service/base/json.hpp"
#include "create-service/base/settings.hpp"
#include "create-service/base/stop.hpp"
#include "tools/cli/command.hpp"
#include "tools/up/servers.hpp"
#include "tools/wiring/service.hpp"

namespace edgelink {
namespace {

// This program's own commands, run against the private servers with the user's other settings.
struct OwnCommands {
  std::string program;
  std::string user_config;
  std::map<std::string, std::string> private_settings;

  Program operator()(std::vector<std::string> command) const {
    command.insert(command.begin(), program);
    if (!user_config.empty()) command.insert(command.end(), {"--config", user_config});
    std::vector<std::string> environment;
    for (char** entry = environ; *entry != nullptr; ++entry) {
      environment.emplace_back(*entry);
    }
    return {.name = "service", .command = command, .options = {.environment = environment}};
  }

  // Variables override the user's file, for this process and for its own commands.
  void export_private_settings() const {
    for (const auto& [name, value] : private_settings) {
      setenv(variable_name(name).c_str(), value.c_str(), 1);
      unsetenv((variable_name(name) + "_FILE").c_str());
    }
  }

  std::string as_toml(const std::vector<std::string>& domains) const {
    std::string text = "domains = " + Json(domains).dump() + "\n";
    for (const auto& [name, value] : private_settings) {
      text.append(name).append(" = \"").append(value).append("\"\n");
    }
    return "# Written by `edgelink up` at every start.\n" + overridden_settings(user_config, text);
  }
};

// PGPORT, PGDATA, PGSERVICE and the like are meant for some other server.
void unset_postgres_variables() {
  for (const std::string& entry : inherited_environment()) {
    if (entry.starts_with("PG")) unsetenv(entry.substr(0, entry.find('=')).c_str());
  }
}

std::string loopback_address(std::uint16_t port) {
  return "127.0.0.1:" + std::to_string(port);
}

std::uint16_t free_port_option(const Arguments& arguments, std::string_view option) {
  const auto port = static_cast<std::uint16_t>(arguments.integer(option, 1, 65535));
  require_free_port(port, option);
  return port;
}

bool key_is_accepted(const std::string& api_url, std::string_view key) {
  if (key.empty() || key.find_first_of("\r\n") != std::string_view::npos) return false;
  const OutgoingRequest request{.url = api_url + "/api/me",
                                .headers = {{"Authorization", "Bearer " + std::string(key)}},
                                .timeout = std::chrono::minutes(1)};
  return HttpClient().send(request).status != 401;
}

std::string shell_word(const std::string& text) {
  if (text.find_first_not_of(std::string(kBase62) + "/._-") == std::string::npos) return text;
  return "'" + boost::replace_all_copy(text, "'", "'\\''") + "'";
}

void print_welcome(const Workspace& workspace, const OwnCommands& own, const std::string& api_url) {
  const std::string key_file = shell_word(workspace.path("api-key"));
  std::cout << "edgelink is up. Ctrl-C stops it.\n\n"
            << "  Short links  " << own.private_settings.at("base_url") << "/\n"
            << "  Console      " << api_url << "/\n"
            << "  Admin key    " << key_file << '\n'
            << "  Commands     " << shell_word(own.program) << " --config "
            << shell_word(workspace.path("edgelink.toml")) << " doctor\n\n"
            << "Create a link, then follow its short_url:\n\n"
            << "curl -H \"Authorization: Bearer $(cat " << key_file
            << ")\" -H 'Content-Type: application/json' -d '{\"url\": \"https://example.com/\"}' "
            << api_url << "/api/links\n"
            << std::flush;
}

void run_up(Service& service, const Arguments& arguments) try {
  unset_postgres_variables();
  const std::stop_token stop = stop_on_signals();
  const std::uint16_t edge_port = free_port_option(arguments, "--edge-port");
  const std::uint16_t api_port = free_port_option(arguments, "--api-port");
  if (edge_port == api_port) throw UsageError("--edge-port and --api-port must differ");
  const std::string api_url = "http://" + loopback_address(api_port);
  OwnCommands own{.program = std::filesystem::read_symlink("/proc/self/exe"),
                  .user_config = arguments.text("--config")};
  const Domains configured(service.settings());  // throws for a bad one, before anything starts
  const std::string module = find_module(own.program);
  // Each throws if it is not installed, which is better said before anything has started.
  find_program("nginx");
  find_program("redis-server");
  find_postgres_program("postgres");

  const Workspace workspace(arguments.text("--dir"));
  Supervisor supervisor(workspace, stop);
  const PrivatePostgres postgres = start_private_postgres(supervisor, workspace);
  const std::string redis = start_private_redis(supervisor, workspace);
  own.private_settings = {{"postgres", postgres.conninfo},
                          {"redis", redis},
                          {"listen", loopback_address(api_port)},
                          {"base_url", "http://" + loopback_address(edge_port)}};
  own.export_private_settings();
  workspace.write("edgelink.toml", own.as_toml(service.settings().text_list("domains")));

  const std::string edge_login =
      " user=edgelink_edge password=" + workspace.password("edge-password");
  supervisor.run(own({"migrate", "--edge-role", "edgelink_edge", "--edge-password-file",
                      workspace.path("edge-password")}));
  supervisor.start(own({"serve"}), [&](pid_t) { return port_is_listening(api_port); });
  Service running(load_settings(all_settings(), own.user_config));
  PrivateEdge edge{module, edge_port, postgres.location + edge_login,
                   redis,  api_url,   running.domains().all()};
  start_private_edge(supervisor, workspace, edge);

  // Scripts wait for the key's file as the sign that all is up, so it is written last.
  if (!key_is_accepted(api_url, trimmed(workspace.read("api-key")))) {
    workspace.write(
        "api-key", supervisor.run(own({"keys", "add", "admin", "--admin", "--rate", "unlimited"})));
  }
  print_welcome(workspace, own, api_url);
  supervisor.watch([&] {
    try {
      running.domains().refresh();
    } catch (const Unavailable&) {
      return;  // If PostgreSQL has ended, the supervisor says so.
    } catch (const SqlError&) {
      return;  // A dump is being restored, and the table is not there yet.
    }
    edge.domains = running.domains().all();
    update_private_edge(workspace, edge);
  });
} catch (const Interrupted&) {
  return;  // the supervisor has stopped every server
}

}  // namespace

Command up_command() {
  return {
      .name = "up",
      .summary = "Run a private PostgreSQL, Redis, NGINX and service, until interrupted.",
      .details =
          "All listen on loopback only, and the system's own servers are left alone. The "
          "directory keeps the data, each server's log, an admin key in `api-key`, and "
          "`edgelink.toml`, which points other commands at this instance. Settings are "
          "passed on to the service, and those from --config to that file, except "
          "`postgres`, `redis`, `listen` and `base_url`. "
          "Further domains, such as `http://go.localhost:8080`, may be added at any time. They "
          "share the edge's port and are told apart by their hosts. If one server ends, the others "
          "are stopped and the status is 1.",
      .options = {{.name = "--dir",
                   .value = "DIR",
                   .help = "Where everything is kept.",
                   .fallback = ".edgelink"},
                  {.name = "--edge-port",
                   .value = "PORT",
                   .help = "The port of short links.",
                   .fallback = "8080"},
                  {.name = "--api-port",
                   .value = "PORT",
                   .help = "The port of the API and the console.",
                   .fallback = "8081"}},
      .run = run_up,
  };
}

}  // namespace edgelink
