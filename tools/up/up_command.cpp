#include <fmt/format.h>
#include <sys/resource.h>

#include <boost/algorithm/string/replace.hpp>
#include <boost/asio/io_context.hpp>
#include <boost/asio/ip/tcp.hpp>
#include <iostream>

#include "create-service/base/embedded.hpp"
#include "create-service/base/json.hpp"
#include "create-service/base/urls/target_url.hpp"
#include "create-service/keys/keys.hpp"
#include "tools/cli/command.hpp"
#include "tools/up/supervisor.hpp"
#include "tools/wiring/service.hpp"

namespace edgelink {
namespace {

namespace fs = std::filesystem;
using boost::asio::ip::tcp;

tcp::endpoint loopback(std::uint16_t port) {
  return {boost::asio::ip::address_v4::loopback(), port};
}

// Listens for a moment on that loopback port, or for 0 on any free one, and returns its number.
std::uint16_t try_port(std::uint16_t port) {
  boost::asio::io_context context;
  return tcp::acceptor(context, loopback(port)).local_endpoint().port();
}

std::uint16_t free_port_option(const Arguments& arguments, std::string_view option) try {
  return try_port(static_cast<std::uint16_t>(arguments.integer(option, 1, 65535)));
} catch (const boost::system::system_error& error) {
  const std::string cause = error.code() == boost::asio::error::address_in_use
                                ? "is taken"
                                : "cannot be used (" + error.code().message() + ")";
  throw std::runtime_error(
      fmt::format("port {} {}; choose another with {}", arguments.text(option), cause, option));
}

bool is_listening(std::uint16_t port) {
  boost::asio::io_context context;
  tcp::socket socket(context, tcp::v4());
  // The kernel may pick `port` as this socket's own. It then connects to itself, with no listener,
  // and must not keep the server from taking the port.
  socket.set_option(tcp::socket::reuse_address(true));
  boost::system::error_code refused;
  socket.connect(loopback(port), refused);  // NOLINT(bugprone-unused-return-value)
  return !refused && socket.local_endpoint().port() != port;
}

// Root has PostgreSQL run as another user, who may be barred from the folders above the cluster,
// such as /root. So it is handed the cluster's folder already open.
Program postgres_program(const Workspace& workspace, const std::string& cluster,
                         std::vector<std::string> command) {
  const std::optional<Account> account = unprivileged_account();
  const std::string folder = workspace.make_folder(cluster);
  hand_over(folder, account);
  Program program{"postgres", std::move(command), SIGINT, nullptr, workspace.open(cluster, "r")};
  program.options.environment.push_back("PGDATA=" + (account ? "/proc/self/fd/3" : folder));
  program.options.directory = "/";
  program.options.account = account;
  return program;
}

// Made under another name, so that an interrupted attempt is never taken for a cluster.
void create_cluster(Supervisor& supervisor, const Workspace& workspace,
                    const std::string& password) {
  fs::remove_all(workspace.path("postgres.new"));
  supervisor.run(postgres_program(workspace, "postgres.new",
                                  {find_postgres_program("initdb"), "--username=edgelink",
                                   "--auth=reject", "--encoding=UTF8", "--locale=C.UTF-8"}));

  // Other users of the machine can reach loopback too, so it asks for a password.
  workspace.write("postgres.new/pg_hba.conf", "host all all 127.0.0.1/32 scram-sha-256\n");
  workspace.write("setup.sql",
                  "ALTER ROLE edgelink PASSWORD '" + password + "'\nCREATE DATABASE edgelink\n");
  Program setup = postgres_program(
      workspace, "postgres.new",
      {find_postgres_program("postgres"), "--single", "-c", "exit_on_error=on", "template1"});
  setup.input = workspace.open("setup.sql", "r");
  fs::remove(workspace.path("setup.sql"));
  supervisor.run(setup);
  fs::rename(workspace.path("postgres.new"), workspace.path("postgres"));
}

// Returns its conninfo, without user or password.
std::string start_postgres(Supervisor& supervisor, const Workspace& workspace,
                           const std::string& password) {
  if (!workspace.has("postgres")) create_cluster(supervisor, workspace, password);
  const std::string major(trimmed(workspace.read("postgres/PG_VERSION")));
  const std::string port = std::to_string(try_port(0));
  const Program server = postgres_program(
      workspace, "postgres",
      {find_postgres_program("postgres", major), "-h", "127.0.0.1", "-p", port, "-k", ""});
  supervisor.start(server, [&](pid_t pid) {
    const std::string status = workspace.read("postgres/postmaster.pid");
    return status.starts_with(std::to_string(pid) + "\n") &&
           status.find("\nready") != std::string::npos;
  });
  return "host=127.0.0.1 port=" + port + " dbname=edgelink sslmode=disable";
}

// Returns its URL.
std::string start_redis(Supervisor& supervisor, const Workspace& workspace) {
  const std::string password = workspace.password("redis-password");
  const std::uint16_t port = try_port(0);
  workspace.write("redis.conf",
                  fmt::format("bind 127.0.0.1\nport {}\nrequirepass {}\nmaxmemory 1gb\n"
                              "maxmemory-policy volatile-lru\nstop-writes-on-bgsave-error no\n",
                              port, password));
  Program redis{"redis", {"redis-server", "-"}, SIGTERM, workspace.open("redis.conf", "r")};
  redis.options.directory = workspace.make_folder("redis");
  redis.options.account = unprivileged_account();
  hand_over(redis.options.directory, redis.options.account);
  supervisor.start(redis, [&](pid_t) { return is_listening(port); });
  return fmt::format("redis://:{}@127.0.0.1:{}", password, port);
}

// Looks beside the program, then under its prefix, then where Debian's package puts it.
std::string find_module(const fs::path& program) {
  const fs::path beside = program.parent_path();
  std::string searched;
  for (const fs::path& folder :
       {beside, beside.parent_path() / "lib/nginx/modules", {"/usr/lib/nginx/modules"}}) {
    const fs::path module = folder / "ngx_http_edgelink_module.so";
    if (fs::exists(module)) return module;
    searched.append(searched.empty() ? "" : ", ").append(folder);
  }
  throw std::runtime_error("ngx_http_edgelink_module.so is in none of " + searched +
                           "; install libnginx-mod-http-edgelink");
}

std::string escaped_for_nginx(const std::string& text) {
  return boost::replace_all_copy(boost::replace_all_copy(text, "\\", "\\\\"), "\"", "\\\"");
}

// nginx.conf, with each @name@ replaced by its value.
std::string nginx_config(std::map<std::string_view, std::string> values, const Domains& domains) {
  rlimit files{};
  getrlimit(RLIMIT_NOFILE, &files);
  const rlim_t open_files = std::min<rlim_t>(files.rlim_max, 8192);
  values["open_files"] = std::to_string(open_files);
  values["connections"] = std::to_string(open_files / 2);
  values["welcome"] = "@welcome";
  // Root has NGINX's workers run as another user, who may be barred from the folders above the
  // state's. So NGINX is started in that folder.
  values["state"] = geteuid() == 0 ? "/proc/self/cwd" : "state";

  // The file's own server picks the domain by Host, but takes the whole path for the code. So a
  // domain whose links start with a prefix needs a server of its own.
  constexpr const char* kServer = R"(
    server {{
        listen 127.0.0.1:{};
        server_name "{}";
        location "{}" {{ edgelink; }}
    }}
)";
  std::string& servers = values["further_domains"];
  for (const Domain& domain : domains.all()) {
    const std::string prefix = percent_decoded(split_target(domain.base_url + "/").path_and_query);
    if (prefix == "/") continue;
    servers += fmt::format(kServer, values.at("port"), escaped_for_nginx(domain.host),
                           escaped_for_nginx(prefix));
  }

  std::string config;
  for (std::string_view rest = embedded_file("tools/up/nginx.conf").value(); !rest.empty();) {
    config += take_until(rest, '@');
    if (!rest.empty()) config += values.at(take_until(rest, '@'));
  }
  return config;
}

void start_nginx(Supervisor& supervisor, const Workspace& workspace, const std::string& config,
                 std::uint16_t port) {
  const std::string prefix = workspace.make_folder("nginx");
  const std::string file = workspace.write("nginx/nginx.conf", config);
  Program nginx{"nginx", {"nginx", "-p", prefix, "-c", file, "-e", "stderr"}, SIGQUIT};
  nginx.options.directory = workspace.make_folder("nginx/state");
  supervisor.start(
      nginx, [&](pid_t master) { return is_listening(port) && !children_of({master}).empty(); });
}

// Reloads NGINX if its configuration must change, as for a new domain whose links have a prefix.
void update_nginx(const Workspace& workspace, const std::map<std::string_view, std::string>& values,
                  const Domains& domains) try {
  domains.refresh();
  const std::string config = nginx_config(values, domains);
  const auto master = parse_number<pid_t>(trimmed(workspace.read("nginx/nginx.pid")));
  if (!master || config == workspace.read("nginx/nginx.conf")) return;
  workspace.write("nginx/nginx.conf", config);
  kill(*master, SIGHUP);
} catch (const Unavailable&) {
  return;  // If PostgreSQL has ended, the supervisor says so.
} catch (const SqlError&) {
  return;  // A dump is being restored, and the table is not there yet.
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
  const std::string program = fs::read_symlink("/proc/self/exe");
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
