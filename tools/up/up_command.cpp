#include <fmt/format.h>

#include <boost/algorithm/string/replace.hpp>
#include <boost/system/system_error.hpp>
#include <iostream>

#include "create-service/base/json.hpp"
#include "create-service/keys/keys.hpp"
#include "tools/cli/command.hpp"
#include "tools/up/servers.hpp"
#include "tools/wiring/service.hpp"

namespace edgelink {
namespace {

std::uint16_t free_port_option(const Arguments& arguments, std::string_view option) try {
  return try_port(static_cast<std::uint16_t>(arguments.integer(option, 1, 65535)));
} catch (const boost::system::system_error& error) {
  const std::string cause = error.code() == boost::system::errc::address_in_use
                                ? "is taken"
                                : "cannot be used (" + error.code().message() + ")";
  throw std::runtime_error(
      fmt::format("port {} {}; choose another with {}", arguments.text(option), cause, option));
}

// As variables, these override the user's file for this process and its children. Returns TOML that
// does the same for other commands.
std::string export_settings(const std::map<std::string, std::string>& settings) {
  std::string toml;
  for (const auto& [name, value] : settings) {
    setenv(variable_name(name).c_str(), value.c_str(), 1);
    unsetenv((variable_name(name) + "_FILE").c_str());
    toml += fmt::format("{} = \"{}\"\n", name, value);
  }
  return toml;
}

std::string shell_word(const std::string& text) {
  if (text.find_first_not_of(std::string(kBase62) + "/._-") == std::string::npos) return text;
  return "'" + boost::replace_all_copy(text, "'", "'\\''") + "'";
}

void print_welcome(const Workspace& workspace, const std::string& program,
                   const std::string& edge_url, const std::string& api_url) {
  const std::string key_file = shell_word(workspace.path("api-key"));
  std::cout << "edgelink is up. Ctrl-C stops it.\n\n"
            << "  Short links  " << edge_url << "/\n"
            << "  Console      " << api_url << "/\n"
            << "  Admin key    " << key_file << '\n'
            << "  Commands     " << shell_word(program) << " --config "
            << shell_word(workspace.path("edgelink.toml")) << " doctor\n\n"
            << "Create a link, then follow its short_url:\n\n"
            << "curl -H \"Authorization: Bearer $(cat " << key_file
            << ")\" -H 'Content-Type: application/json' -d '{\"url\": \"https://example.com/\"}' "
            << api_url << "/api/links\n"
            << std::flush;
}

void run_up(Service& service, const Arguments& arguments) try {
  // PGPORT, PGDATA, PGSERVICE and the like are meant for some other server.
  for (const std::string& entry : inherited_environment()) {
    if (entry.starts_with("PG")) unsetenv(entry.substr(0, entry.find('=')).c_str());
  }
  stop_on_signals();  // from now on, the supervisor hears of them
  const std::uint16_t edge_port = free_port_option(arguments, "--edge-port");
  const std::uint16_t api_port = free_port_option(arguments, "--api-port");
  if (edge_port == api_port) throw UsageError("--edge-port and --api-port must differ");
  const std::string edge_url = fmt::format("http://127.0.0.1:{}", edge_port);
  const std::string api_url = fmt::format("http://127.0.0.1:{}", api_port);
  const std::string program = std::filesystem::read_symlink("/proc/self/exe");
  const std::string& user_config = arguments.text("--config");

  // Each throws if something is wrong or missing, which is better said before anything has started.
  const Domains configured(service.settings());
  const std::string module = find_module(program);
  find_program("nginx");
  find_program("redis-server");
  find_postgres_program("postgres");

  const Workspace workspace(arguments.text("--dir"));
  Supervisor supervisor(workspace);
  const std::string password = workspace.password("postgres-password");
  const std::string postgres = start_postgres(supervisor, workspace, password);
  const std::string redis = start_redis(supervisor, workspace);
  // PostgreSQL is known to be running, so a slow connect only means that the machine is busy.
  std::string toml = export_settings(
      {{"postgres", postgres + " connect_timeout=60 user=edgelink password=" + password},
       {"redis", redis},
       {"listen", fmt::format("127.0.0.1:{}", api_port)},
       {"base_url", edge_url}});
  toml += "domains = " + Json(service.settings().text_list("domains")).dump() + "\n";
  workspace.write("edgelink.toml", "# Written by `edgelink up` at every start.\n" +
                                       overridden_settings(user_config, toml));

  const auto own_command = [&](std::vector<std::string> words) {
    words.insert(words.begin(), program);
    if (!user_config.empty()) words.insert(words.end(), {"--config", user_config});
    return Program{.name = "service",
                   .command = words,
                   .options = {.environment = inherited_environment(/*with_settings=*/true)}};
  };
  const std::map<std::string_view, std::string> edge{
      {"module", escaped_for_nginx(module)},
      {"port", std::to_string(edge_port)},
      {"postgres",
       postgres + " user=edgelink_edge password=" + workspace.password("edge-password")},
      {"redis", redis},
      {"api", api_url}};
  supervisor.run(own_command({"migrate", "--edge-role", "edgelink_edge", "--edge-password-file",
                              workspace.path("edge-password")}));
  supervisor.start(own_command({"serve"}), [&](pid_t) { return is_listening(api_port); });
  Service running(load_settings(all_settings(), user_config));
  start_nginx(supervisor, workspace, nginx_config(edge, running.domains()), edge_port);

  // Scripts wait for the key's file as the sign that all is up, so it is written last.
  if (!find_caller(running.database(), sha256(trimmed(workspace.read("api-key"))))) {
    const Caller admin{.owner = "admin", .admin = true, .rate = parse_rate("unlimited")};
    workspace.write("api-key", add_key(running.database(), admin).secret + "\n");
  }
  print_welcome(workspace, program, edge_url, api_url);
  while (true) {
    supervisor.pause(Duration(250));
    update_nginx(workspace, edge, running.domains());
  }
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
