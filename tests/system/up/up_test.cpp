#include <algorithm>
#include <filesystem>

#include "common/text.hpp"
#include "tests/harness/mock_server.hpp"
#include "tests/harness/stack.hpp"
#include "tools/process/child_process.hpp"

namespace edgelink::test {
namespace {

namespace fs = std::filesystem;
using ::testing::HasSubstr;

class Up : public ::testing::Test {
 protected:
  Arguments command() const {
    return {program,       "up",
            "--dir",       data,
            "--edge-port", std::to_string(edge_port),
            "--api-port",  std::to_string(api_port)};
  }

  void start(const ProcessOptions& options = {}) { start(options, command()); }

  void start(const ProcessOptions& options, const Arguments& arguments) {
    up.emplace(arguments, options);
    wait_until("it is up", [&] { return !up->running() || contains(up->out(), "/api/links\n"); });
    if (!up->running()) throw std::runtime_error(up->err());
    processes = signal_tree(up->pid(), 0);
  }

  // By the very line that it printed. Returns the short link's path.
  std::string create_link() {
    const Json link =
        Json::parse(run_ok({"sh", "-c", lines_of(up->out()).back() + " --noproxy '*'"}));
    EXPECT_EQ(link.at("short_url"), loopback_url(edge_port) + "/" + link.value("code", ""));
    return "/" + link.value("code", "");
  }

  Response visit(const std::string& path) const {
    return fetch(loopback_url(edge_port), {.path = path});
  }

  // It has the module's own short timeouts, so a busy machine may get a 503 first.
  bool redirects(const std::string& path) const {
    return eventually([&] { return visit(path).location() == "https://example.com/"; });
  }

  bool all_gone() const { return std::none_of(processes.begin(), processes.end(), process_exists); }

  TempDir directory;
  std::string program = program_path();
  std::string data = directory.path("it's \"my\" data");
  std::uint16_t edge_port = free_port();
  std::uint16_t api_port = free_port();
  std::optional<Process> up;
  std::vector<pid_t> processes;
};

TEST_F(Up, CreatesAndRedirectsAndKeepsItsData) {
  fs::permissions(directory.path(), fs::perms::owner_all);  // like /root
  start();
  const std::string link = create_link();
  EXPECT_TRUE(redirects(link));
  EXPECT_THAT(visit("/").body, HasSubstr(loopback_url(api_port)));
  EXPECT_THAT(visit("/").body, HasSubstr("width=device-width"));
  EXPECT_THAT(visit("/robots.txt").body, HasSubstr("User-agent"));
  EXPECT_TRUE(eventually([&] { return contains(read_file(data + "/nginx/state/state"), link); }));
  EXPECT_THAT(visit("/metrics").body, HasSubstr("edgelink_"));
  EXPECT_THAT(run_ok({program, "--config", data + "/edgelink.toml", "keys", "list"}),
              HasSubstr("admin"));
  EXPECT_EQ(fs::status(data + "/api-key").permissions(), fs::perms(0600));
  const std::string key = read_file(data + "/api-key");
  EXPECT_EQ(up->stop(SIGINT).status, 0);
  EXPECT_TRUE(all_gone());

  start();
  EXPECT_TRUE(redirects(link));
  EXPECT_EQ(read_file(data + "/api-key"), key);
  run_ok(
      {program, "--config", data + "/edgelink.toml", "keys", "revoke", std::string(trimmed(key))});
  up->signal(SIGKILL);
  ASSERT_TRUE(eventually([&] { return all_gone(); }));

  start();
  EXPECT_TRUE(redirects(link));
  EXPECT_TRUE(redirects(create_link()));
  EXPECT_EQ(up->stop(SIGTERM).status, 0);
  EXPECT_TRUE(all_gone());
}

TEST_F(Up, RunsInstalledAsAnOrdinaryUserAndStopsWhenAServerDies) {
  for (const char* component : {"program", "module"}) {
    run_ok({"cmake", "--install", build_path(), "--prefix", directory.path(), "--component",
            component});
  }
  program = directory.path("bin/edgelink");
  hand_over(directory.path(), unprivileged_account());
  start({.environment = {{"HOME", directory.path()}}, .unprivileged = true});
  EXPECT_TRUE(redirects(create_link()));

  const std::string port = lines_of(read_file(data + "/postgres/postmaster.pid")).at(3);
  const std::string conninfo = conninfo_for(static_cast<std::uint16_t>(std::stoi(port)));
  EXPECT_THROW(SqlSession{conninfo}, std::runtime_error) << "it needs a password";
  EXPECT_EQ(SqlSession(conninfo + " password=" + read_file(data + "/postgres-password"))
                .value("SHOW fsync"),
            "on");

  edge_port = free_port();
  api_port = free_port();
  EXPECT_THAT(run(command()).err, HasSubstr("another `edgelink up` is using"));

  kill(std::stoi(read_file(data + "/nginx/nginx.pid")), SIGKILL);
  const Outcome outcome = up->wait();
  EXPECT_EQ(outcome.status, 1);
  EXPECT_THAT(outcome.err, HasSubstr("nginx ended"));
  EXPECT_TRUE(eventually([&] { return all_gone(); }));
}

TEST_F(Up, ServesFurtherDomainsByTheirHosts) {
  const std::string long_host = std::string(60, 'a') + "." + std::string(60, 'b') + ".example";
  start({.environment = {
             {"EDGELINK_DOMAINS", "http://go.localhost,https://" + long_host + "/caf%C3%A9/"}}});
  const auto visit_at = [&](const std::string& host, const std::string& path) {
    return fetch(loopback_url(edge_port), {.path = path, .headers = {{"Host", host}}});
  };
  run_ok({program, "--config", data + "/edgelink.toml", "domains", "add", "http://late.localhost",
          "http://later.localhost/r"});
  for (const auto& domain : Headers{{"go.localhost", "/x"},
                                    {long_host, "/caf%C3%A9/x"},
                                    {"late.localhost", "/x"},
                                    {"later.localhost", "/r/x"}}) {
    const std::string target = "https://example.com/" + domain.first;
    run_ok({program, "--config", data + "/edgelink.toml", "create", target, "--alias", "x",
            "--domain", domain.first});
    EXPECT_TRUE(
        eventually([&] { return visit_at(domain.first, domain.second).location() == target; }));
  }
  EXPECT_TRUE(eventually([&] { return visit("/x").status == 404; }));
  up->stop();
}

TEST_F(Up, ItsSettingsFileKeepsTheUsersOwn) {
  const std::string own = directory.write(
      "own.toml", "postgres_file = '" + directory.write("elsewhere", "host=/nowhere") +
                      "'\n[abuse]\nreserved_aliases = ['mine']\n");
  Arguments with_own = command();
  with_own.insert(with_own.end(), {"--config", own});
  start({}, with_own);
  const auto create = [&](const std::string& alias) {
    return run({program, "--config", data + "/edgelink.toml", "create", "https://example.com/",
                "--alias", alias});
  };
  EXPECT_EQ(create("free").status, 0);
  EXPECT_THAT(create("mine").err, HasSubstr("reserved"));
  up->stop();
}

TEST_F(Up, AnInterruptedFirstStartSpoilsNothing) {
  up.emplace(command());
  wait_until("initdb has begun", [&] {
    return fs::exists(data + "/postgres.new/PG_VERSION") || fs::exists(data + "/postgres");
  });
  EXPECT_EQ(up->stop(SIGINT).status, 0);
  start();
  EXPECT_TRUE(redirects(create_link()));
  up->stop();
}

TEST_F(Up, NamesAPortThatIsTaken) {
  const MockServer squatter;
  api_port = squatter.port();
  const Outcome outcome = run(command());
  EXPECT_EQ(outcome.status, 1);
  EXPECT_THAT(outcome.err, HasSubstr("port " + std::to_string(api_port) +
                                     " is taken; choose another with --api-port"));
  EXPECT_FALSE(fs::exists(data));
}

}  // namespace
}  // namespace edgelink::test
