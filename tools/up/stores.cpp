#include "tools/up/stores.hpp"

#include <filesystem>

#include "common/text.hpp"
#include "tools/up/ports.hpp"

namespace edgelink {
namespace {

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

}  // namespace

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

}  // namespace edgelink
