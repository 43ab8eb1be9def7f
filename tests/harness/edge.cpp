#include "tests/harness/edge.hpp"

#include <gtest/gtest.h>

#include <algorithm>
#include <filesystem>
#include <iostream>

#include "common/text.hpp"
#include "tests/harness/edge_config.hpp"
#include "tests/harness/janitor.hpp"
#include "tests/harness/text.hpp"
#include "tests/harness/wait.hpp"
#include "tools/process/child_process.hpp"

namespace edgelink::test {
namespace {

std::string title_of(pid_t pid) {
  return read_file("/proc/" + std::to_string(pid) + "/cmdline");
}

// A worker names itself once its modules have started, and again when told to leave.
bool is_serving(pid_t worker) {
  const std::string title = title_of(worker);
  return contains(title, "worker process") && !contains(title, "shutting down");
}

bool is_starting(pid_t child) {
  return contains(title_of(child), "master process");
}

bool all_serving(const std::vector<pid_t>& workers, int expected) {
  return std::count_if(workers.begin(), workers.end(), is_serving) >= expected &&
         std::none_of(workers.begin(), workers.end(), is_starting);
}

}  // namespace

Edge::Edge(EdgeOptions options)
    : Server(options.port), options_(std::move(options)), tls_port_(free_port()) {
  start();
}

// NOLINTNEXTLINE(bugprone-exception-escape): failing to stop a server should end the test
Edge::~Edge() {
  try {
    stop();
  } catch (const std::exception& error) {
    ADD_FAILURE() << error.what();
  }
  report_faults();
  if (::testing::Test::HasFailure() || std::uncaught_exceptions() > 0) {
    std::cerr << "NGINX's error log:\n";
    for (const std::string& line : lines_of(last_bytes(error_log(), 6000))) {
      if (!contains(line, "[notice]") || contains(line, "edgelink")) std::cerr << line << '\n';
    }
  }
}

Outcome Edge::check_config(const EdgeOptions& options) {
  const TempDir directory;
  Arguments command = configure_nginx(options, directory, free_port(), free_port());
  command.emplace_back("-t");
  return run(command, {.environment = nginx_environment(options, directory)});
}

void Edge::start() {
  if (master_pid() == 0) std::filesystem::remove(directory().path("nginx.pid"));
  Arguments command = configure_nginx(options_, directory(), port(), tls_port_);
  // When a process ends its group is killed, and a daemon may not have left that group yet.
  if (options_.daemon) command.insert(command.begin(), {"setsid", "--fork", "--wait"});
  launch(command, {.environment = nginx_environment(options_, directory())}, [&] {
    if (contains(error_log(), "exited with fatal code")) throw std::runtime_error(error_log());
    return all_serving(worker_pids(), options_.workers);
  });
  if (options_.daemon) janitor::watch_process(master_pid());
}

void Edge::stop() {
  const pid_t master = master_pid();
  if (master == 0) return;
  signal_tree(master, SIGCONT);
  ::kill(master, SIGQUIT);
  const bool quit = eventually([&] { return !process_exists(master); });
  if (!quit) signal_tree(master, SIGKILL);
  if (options_.daemon) janitor::forget_process(master);
  process().wait();
  if (!quit) throw std::runtime_error("NGINX did not quit gracefully");
}

bool Edge::reload() {
  const std::vector<pid_t> old_workers = worker_pids();
  const std::size_t logged_before = error_log().size();
  configure_nginx(options_, directory(), port(), tls_port_);
  ::kill(master_pid(), SIGHUP);
  bool refused = false;
  wait_until("NGINX has reloaded", [&] {
    refused = contains(error_log().substr(logged_before), "[emerg]");
    return refused || (std::none_of(old_workers.begin(), old_workers.end(), is_serving) &&
                       all_serving(worker_pids(), options_.workers));
  });
  return !refused;
}

void Edge::upgrade_binary() {
  if (!options_.daemon) throw std::logic_error("NGINX upgrades only as a daemon");
  const pid_t old_master = master_pid();
  ::kill(old_master, SIGUSR2);
  wait_until("the new NGINX has started", [&] {
    return master_pid() != old_master && all_serving(worker_pids(), options_.workers);
  });
  janitor::watch_process(master_pid());
  ::kill(old_master, SIGQUIT);
  wait_until("the old NGINX has quit", [&] { return !process_exists(old_master); });
  janitor::forget_process(old_master);
}

pid_t Edge::master_pid() const {
  const pid_t pid =
      parse_number<pid_t>(trimmed(read_file(directory().path("nginx.pid")))).value_or(0);
  return contains(title_of(pid), directory().path()) ? pid : 0;
}

std::vector<pid_t> Edge::worker_pids() const {
  const pid_t master = master_pid();
  std::vector<pid_t> workers = master == 0 ? std::vector<pid_t>{} : children_of({master});
  std::erase_if(workers, [](pid_t child) { return contains(title_of(child), "cache manager"); });
  return workers;
}

void Edge::kill_worker(pid_t worker) {
  allow_alert("worker process " + std::to_string(worker) + " exited on signal 9");
  allow_alert("was locked by " + std::to_string(worker));
  ::kill(worker, SIGKILL);
  wait_until("the worker has been replaced", [&] {
    return !process_exists(worker) && all_serving(worker_pids(), options_.workers);
  });
}

Response Edge::get(const std::string& path, const Headers& headers) const {
  return request({.path = path, .headers = headers});
}

Response Edge::request(const Request& request) const {
  return fetch(request.http2 ? tls_url() : url(), request);
}

std::vector<Response> Edge::get_all(const std::vector<std::string>& paths) const {
  std::vector<Request> requests;
  requests.reserve(paths.size());
  for (const std::string& path : paths) {
    requests.push_back({.path = path});
  }
  return fetch_all(url(), requests);
}

std::string Edge::metrics() const {
  return get("/metrics").body;
}

double Edge::metric(const std::string& selector) const {
  return metric_value(metrics(), selector);
}

std::string Edge::error_log() const {
  return read_file(directory().path("error.log"));
}

void Edge::allow_alert(const std::string& text) {
  allowed_alerts_.push_back(text);
}

void Edge::report_faults() const {
  for (const std::string& line : lines_of(error_log() + log())) {
    const bool fault = contains(line, "[alert]") || contains(line, "Sanitizer") ||
                       contains(line, "runtime error:");
    const auto allows = [&](const std::string& text) { return contains(line, text); };
    if (fault && std::none_of(allowed_alerts_.begin(), allowed_alerts_.end(), allows)) {
      ADD_FAILURE() << "NGINX logged: " << line;
    }
  }
  for (const auto& file : std::filesystem::directory_iterator(directory().path())) {
    if (file.path().stem() == "sanitizer") ADD_FAILURE() << read_file(file.path());
  }
  if (!options_.daemon && !running()) {
    const int status = process().wait().status;
    EXPECT_TRUE(status == 0 || status == 128 + SIGKILL)
        << "NGINX's master ended with status " << status;
  }
}

}  // namespace edgelink::test
