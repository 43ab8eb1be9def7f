#include "tools/up/servers.hpp"

#include <sys/resource.h>

#include <boost/algorithm/string/replace.hpp>
#include <boost/asio/io_context.hpp>
#include <boost/asio/ip/tcp.hpp>

#include "create-service/base/embedded.hpp"
#include "create-service/base/problem.hpp"
#include "create-service/base/urls/target_url.hpp"
#include "create-service/postgres/postgres.hpp"

namespace edgelink {
namespace {

namespace fs = std::filesystem;
using boost::asio::ip::tcp;

tcp::endpoint loopback(std::uint16_t port) {
  return {boost::asio::ip::address_v4::loopback(), port};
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

}  // namespace

std::uint16_t try_port(std::uint16_t port) {
  boost::asio::io_context context;
  return tcp::acceptor(context, loopback(port)).local_endpoint().port();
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

std::string escaped_for_nginx(const std::string& text) {
  return boost::replace_all_copy(boost::replace_all_copy(text, "\\", "\\\\"), "\"", "\\\"");
}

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

}  // namespace edgelink
