#include "tests/harness/janitor.hpp"

#include <fcntl.h>
#include <sys/resource.h>
#include <unistd.h>

#include <csignal>
#include <filesystem>
#include <set>
#include <stdexcept>

#include "tests/harness/text.hpp"
#include "tools/process/child_process.hpp"

namespace edgelink::test::janitor {
namespace {

// Standard input ends when the test program does.
[[noreturn]] void clear_away_at_end_of_input() {
  std::string orders;
  char buffer[4096];
  for (ssize_t size = 0; (size = read(STDIN_FILENO, buffer, sizeof buffer)) > 0;) {
    orders.append(buffer, static_cast<std::size_t>(size));
  }
  std::set<pid_t> processes;
  std::set<std::string> directories;
  for (const std::string& order : lines_of(orders)) {
    if (order[0] == '+') processes.insert(std::stoi(order.substr(1)));
    if (order[0] == '-') processes.erase(std::stoi(order.substr(1)));
    if (order[0] == 'd') directories.insert(order.substr(1));
  }
  for (const pid_t pid : processes) {
    signal_tree(pid, SIGKILL);
    kill(-pid, SIGKILL);
  }
  std::error_code ignored;
  for (const std::string& path : directories) {
    std::filesystem::remove_all(path, ignored);
  }
  _exit(0);
}

int start_janitor() {
  std::signal(SIGPIPE, SIG_IGN);
  rlimit files{};
  getrlimit(RLIMIT_NOFILE, &files);
  files.rlim_cur = std::min<rlim_t>(files.rlim_max, 16384);
  setrlimit(RLIMIT_NOFILE, &files);

  int ends[2];
  if (pipe2(ends, O_CLOEXEC) != 0) throw std::runtime_error("cannot start the janitor");
  if (fork() == 0) {
    setsid();  // out of reach of a Ctrl-C meant for the test
    dup2(ends[0], STDIN_FILENO);
    close_range(STDOUT_FILENO, ~0U, 0);
    clear_away_at_end_of_input();
  }
  close(ends[0]);
  return ends[1];
}

void tell(const std::string& order) {
  static const int janitor = start_janitor();
  const std::string line = order + "\n";
  [[maybe_unused]] const ssize_t written = write(janitor, line.data(), line.size());
}

}  // namespace

void watch_process(pid_t pid) {
  tell("+" + std::to_string(pid));
}

void forget_process(pid_t pid) {
  tell("-" + std::to_string(pid));
}

void watch_directory(const std::string& path) {
  tell("d" + path);
}

}  // namespace edgelink::test::janitor
