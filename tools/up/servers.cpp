#include "tools/up/servers.hpp"

#include <fmt/format.h>
#include <netinet/in.h>
#include <sys/resource.h>
#include <sys/socket.h>
#include <unistd.h>

#include <algorithm>
#include <boost/algorithm/string/replace.hpp>
#include <cerrno>
#include <cstring>
#include <filesystem>
#include <map>
#include <stdexcept>
#include <system_error>

#include "common/text.hpp"
#include "create-service/base/embedded.hpp"
#include "create-service/base/urls/target_url.hpp"

namespace edgelink {
namespace {

struct PortTrial {
  int error = 0;
  std::uint16_t local_port = 0;
};

// `attach` is bind or connect.
PortTrial try_loopback_port(std::uint16_t port, decltype(&connect) attach) {
  sockaddr_in address{
      .sin_family = AF_INET, .sin_port = htons(port), .sin_addr = {htonl(INADDR_LOOPBACK)}};
  auto* generic = reinterpret_cast<sockaddr*>(&address);
  socklen_t size = sizeof address;
  const int descriptor = socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0);
  const int on = 1;
  setsockopt(descriptor, SOL_SOCKET, SO_REUSEADDR, &on, sizeof on);
  const int error = attach(descriptor, generic, size) == 0 ? 0 : errno;
  getsockname(descriptor, generic, &size);
  close(descriptor);
  return {.error = error, .local_port = ntohs(address.sin_port)};
}

std::uint16_t any_free_port() {
  const PortTrial trial = try_loopback_port(0, bind);
  if (trial.error == 0) return trial.local_port;
  throw std::system_error(trial.error, std::generic_category(), "cannot listen on loopback");
}

// Root has PostgreSQL run as another user, who may be barred from the folders above the cluster,
// such as /root. So it is handed the cluster's folder already open.
class ClusterFolder {
 public:
  ClusterFolder(const Workspace& workspace, std::string_view name)
      : path_(workspace.make_folder(name)), handle_(workspace.open(name, "r")) {
    hand_over(path_, account_);
  }

  Program program(std::vector<std::string> command) const {
    command.insert(command.end(), {"-D", account_ ? "/proc/self/fd/3" : path_});
    Program program{.name = "postgres", .command = std::move(command), .stop_signal = SIGINT};
    program.options.extra = fileno(handle_.get());
    program.options.directory = "/";
    program.options.account = account_;
    return program;
  }

 private:
  std::optional<Account> account_ = unprivileged_account();
  std::string path_;
  OpenFile handle_;
};

// Made under another name, so that an interrupted attempt is never taken for a cluster.
void create_cluster(Supervisor& supervisor, const Workspace& workspace,
                    const std::string& password) {
  std::filesystem::remove_all(workspace.path("postgres.new"));
  const ClusterFolder folder(workspace, "postgres.new");
  supervisor.run(folder.program({find_postgres_program("initdb"), "--username=edgelink",
                                 "--auth=reject", "--encoding=UTF8", "--locale=C.UTF-8"}));

  workspace.write("postgres.new/pg_hba.conf", "host all all 127.0.0.1/32 scram-sha-256\n");
  workspace.write("setup.sql",
                  "ALTER ROLE edgelink PASSWORD '" + password + "'\nCREATE DATABASE edgelink\n");
  const OpenFile statements = workspace.open("setup.sql", "r");
  std::filesystem::remove(workspace.path("setup.sql"));
  Program setup =
      folder.program({find_postgres_program("postgres"), "--single", "-c", "exit_on_error=on"});
  setup.command.emplace_back("template1");
  setup.options.input = fileno(statements.get());
  supervisor.run(setup);
  std::filesystem::rename(workspace.path("postgres.new"), workspace.path("postgres"));
}

std::string escaped_for_nginx(const std::string& text) {
  return boost::replace_all_copy(boost::replace_all_copy(text, "\\", "\\\\"), "\"", "\\\"");
}

// The template's server picks the domain by Host, but takes the whole path for the code. So a
// domain whose links start with a prefix needs a server of its own.
std::string servers_of_further_domains(const PrivateEdge& edge) {
  constexpr const char* kServer = R"(
    server {{
        listen 127.0.0.1:{port};
        server_name "{host}";
        location "{prefix}" {{ edgelink; }}
    }}
)";
  std::string servers;
  for (const Domain& domain : edge.domains) {
    const std::string root = domain.base_url + "/";
    const std::string prefix = percent_decoded(split_target(root).path_and_query);
    if (prefix == "/") continue;
    servers += fmt::format(kServer, fmt::arg("port", edge.port),
                           fmt::arg("host", escaped_for_nginx(domain.host)),
                           fmt::arg("prefix", escaped_for_nginx(prefix)));
  }
  return servers;
}

std::string nginx_config(const PrivateEdge& edge) {
  rlimit files{};
  getrlimit(RLIMIT_NOFILE, &files);
  const rlim_t open_files = std::min<rlim_t>(files.rlim_max, 8192);
  const std::map<std::string_view, std::string> values{
      {"module", escaped_for_nginx(edge.module)},
      {"port", std::to_string(edge.port)},
      {"postgres", edge.postgres},
      {"redis", edge.redis},
      {"api", edge.api_url},
      {"welcome", "@welcome"},
      // Root has NGINX's workers run as another user, who may be barred from the folders above the
      // state's. So NGINX is started in that folder.
      {"state", geteuid() == 0 ? "/proc/self/cwd" : "state"},
      {"further_domains", servers_of_further_domains(edge)},
      {"open_files", std::to_string(open_files)},
      {"connections", std::to_string(open_files / 2)}};

  std::string config;
  for (std::string_view rest = embedded_file("tools/up/nginx.conf").value(); !rest.empty();) {
    config += take_until(rest, '@');
    if (!rest.empty()) config += values.at(take_until(rest, '@'));
  }
  return config;
}

}  // namespace

void require_free_port(std::uint16_t port, std::string_view option) {
  const int error = try_loopback_port(port, bind).error;
  if (error == 0) return;
  const std::string cause = error == EADDRINUSE
                                ? "is taken"
                                : "cannot be used (" + std::string(std::strerror(error)) + ")";
  throw std::runtime_error("port " + std::to_string(port) + " " + cause + "; choose another with " +
                           std::string(option));
}

bool port_is_listening(std::uint16_t port) {
  const PortTrial trial = try_loopback_port(port, connect);
  // The kernel may pick `port` as this socket's own. It then connects to itself, with no listener.
  return trial.error == 0 && trial.local_port != port;
}

PrivatePostgres start_private_postgres(Supervisor& supervisor, const Workspace& workspace) {
  const std::string password = workspace.password("postgres-password");
  if (!workspace.has("postgres")) create_cluster(supervisor, workspace, password);

  const ClusterFolder folder(workspace, "postgres");
  const std::string major(trimmed(workspace.read("postgres/PG_VERSION")));
  const std::string port = std::to_string(any_free_port());
  supervisor.start(folder.program({find_postgres_program("postgres", major), "-h", "127.0.0.1",
                                   "-p", port, "-k", ""}),
                   [&](pid_t pid) {
                     const std::string status = workspace.read("postgres/postmaster.pid");
                     return status.starts_with(std::to_string(pid) + "\n") &&
                            status.find("\nready") != std::string::npos;
                   });
  const std::string location = "host=127.0.0.1 port=" + port + " dbname=edgelink sslmode=disable";
  // The server is known to be running, so a slow connect only means that the machine is busy.
  return {location, location + " connect_timeout=60 user=edgelink password=" + password};
}

std::string start_private_redis(Supervisor& supervisor, const Workspace& workspace) {
  const std::string password = workspace.password("redis-password");
  const std::uint16_t port = any_free_port();
  workspace.write("redis.conf", "bind 127.0.0.1\nport " + std::to_string(port) + "\nrequirepass " +
                                    password +
                                    "\nmaxmemory 1gb\nmaxmemory-policy volatile-lru\n"
                                    "stop-writes-on-bgsave-error no\n");
  const OpenFile settings = workspace.open("redis.conf", "r");
  Program redis{.name = "redis", .command = {"redis-server", "-"}};
  redis.options.input = fileno(settings.get());
  redis.options.directory = workspace.make_folder("redis");
  redis.options.account = unprivileged_account();
  hand_over(redis.options.directory, redis.options.account);
  supervisor.start(redis, [&](pid_t) { return port_is_listening(port); });
  return "redis://:" + password + "@127.0.0.1:" + std::to_string(port);
}

std::string find_module(const std::string& program) {
  const std::filesystem::path beside = std::filesystem::path(program).parent_path();
  std::string searched;
  for (const std::filesystem::path& folder :
       {beside, beside.parent_path() / "lib/nginx/modules", {"/usr/lib/nginx/modules"}}) {
    const std::filesystem::path module = folder / "ngx_http_edgelink_module.so";
    if (std::filesystem::exists(module)) return module;
    searched.append(searched.empty() ? "" : ", ").append(folder);
  }
  throw std::runtime_error("ngx_http_edgelink_module.so is in none of " + searched +
                           "; install libnginx-mod-http-edgelink");
}

void start_private_edge(Supervisor& supervisor, const Workspace& workspace,
                        const PrivateEdge& edge) {
  const std::string prefix = workspace.make_folder("nginx");
  const std::string config = workspace.write("nginx/nginx.conf", nginx_config(edge));
  Program nginx{.name = "nginx",
                .command = {"nginx", "-p", prefix, "-c", config, "-e", "stderr"},
                .stop_signal = SIGQUIT};
  nginx.options.directory = workspace.make_folder("nginx/state");
  supervisor.start(nginx, [&](pid_t master) {
    return port_is_listening(edge.port) && !children_of({master}).empty();
  });
}

void update_private_edge(const Workspace& workspace, const PrivateEdge& edge) {
  const std::string config = nginx_config(edge);
  const auto master = parse_number<pid_t>(trimmed(workspace.read("nginx/nginx.pid")));
  if (!master || config == workspace.read("nginx/nginx.conf")) return;
  workspace.write("nginx/nginx.conf", config);
  kill(*master, SIGHUP);
}

}  // namespace edgelink
