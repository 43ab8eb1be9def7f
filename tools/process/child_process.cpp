#include "tools/process/child_process.hpp"

#include <fcntl.h>
#include <grp.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <csignal>
#include <filesystem>
#include <fstream>
#include <string_view>
#include <system_error>

#include "common/text.hpp"

namespace edgelink {
namespace {

std::vector<char*> c_strings(const std::vector<std::string>& strings) {
  std::vector<char*> pointers;
  pointers.reserve(strings.size() + 1);
  for (const std::string& text : strings) {
    pointers.push_back(const_cast<char*>(text.c_str()));
  }
  pointers.push_back(nullptr);
  return pointers;
}

bool redirect(int from, int to) {
  return dup2(from >= 0 ? from : open("/dev/null", O_RDWR | O_CLOEXEC), to) == to;
}

// Runs between fork and exec, so it makes only system calls.
bool prepare_child(const ChildOptions& options, pid_t parent) {
  sigset_t none;
  sigemptyset(&none);
  sigprocmask(SIG_SETMASK, &none, nullptr);
  for (const int number : {SIGPIPE, SIGINT, SIGQUIT, SIGTERM}) {
    std::signal(number, SIG_DFL);
  }
  if (setpgid(0, 0) != 0 || !redirect(options.input, STDIN_FILENO) ||
      !redirect(options.output, STDOUT_FILENO) || !redirect(options.errors, STDERR_FILENO)) {
    return false;
  }
  if (!options.directory.empty() && chdir(options.directory.c_str()) != 0) return false;
  if (options.account && (setgroups(0, nullptr) != 0 || setgid(options.account->group) != 0 ||
                          setuid(options.account->user) != 0)) {
    return false;
  }
  close_range(STDERR_FILENO + 1, ~0U, CLOSE_RANGE_CLOEXEC);
  if (options.extra >= 0 && (!redirect(options.extra, 3) || fcntl(3, F_SETFD, 0) != 0)) {
    return false;
  }
  // After setuid, which clears it.
  return prctl(PR_SET_PDEATHSIG, options.signal_when_orphaned) == 0 && getppid() == parent;
}

}  // namespace

ChildProcess::ChildProcess(const std::vector<std::string>& command, const ChildOptions& options) {
  std::vector<std::string> words = command;
  words.at(0) = find_program(words.at(0));
  const std::vector<char*> arguments = c_strings(words);
  const std::vector<char*> environment = c_strings(options.environment);
  const auto failure = [&](int error) {
    return std::system_error(error, std::generic_category(), "cannot start " + words[0]);
  };

  int report[2];  // carries errno if exec fails, and closes if it succeeds
  if (pipe2(report, O_CLOEXEC) != 0) throw failure(errno);
  const pid_t parent = getpid();
  pid_ = fork();
  int error = pid_ < 0 ? errno : 0;
  if (pid_ == 0) {
    if (prepare_child(options, parent)) execve(arguments[0], arguments.data(), environment.data());
    error = errno;
    _exit(write(report[1], &error, sizeof error) > 0 ? 127 : 126);
  }
  close(report[1]);
  TEMP_FAILURE_RETRY(read(report[0], &error, sizeof error));
  close(report[0]);
  if (error == 0) return;
  if (pid_ > 0) reap(0);
  throw failure(error);
}

void ChildProcess::reap(int flags) {
  siginfo_t ended{};
  TEMP_FAILURE_RETRY(waitid(P_PID, pid_, &ended, WEXITED | WNOWAIT | flags));
  if (ended.si_pid == 0) return;
  // Until it is reaped its id cannot be reused, so the group is surely still its own.
  ::kill(-pid_, SIGKILL);
  waitpid(pid_, nullptr, 0);
  status_ = ended.si_code == CLD_EXITED ? ended.si_status : 128 + ended.si_status;
}

std::optional<int> ChildProcess::status() {
  if (!status_) reap(WNOHANG);
  return status_;
}

void ChildProcess::signal(int number) {
  if (!status()) ::kill(pid_, number);
}

void ChildProcess::kill() {
  if (status()) return;
  signal_tree(pid_, SIGKILL);
  reap(0);
}

std::vector<pid_t> children_of(const std::vector<pid_t>& parents) {
  std::vector<pid_t> children;
  std::error_code gone;
  for (std::filesystem::directory_iterator entry("/proc", gone), end; entry != end;
       entry.increment(gone)) {
    const auto pid = parse_number<pid_t>(entry->path().filename().native());
    const std::optional<pid_t> parent = pid ? parent_of(*pid) : std::nullopt;
    if (parent && std::ranges::count(parents, *parent) > 0) children.push_back(*pid);
  }
  return children;
}

std::optional<pid_t> parent_of(pid_t pid) {
  std::string stat;  // "pid (name) state parent ..."
  std::getline(std::ifstream("/proc/" + std::to_string(pid) + "/stat"), stat);
  const std::size_t name_end = stat.rfind(") ");
  if (name_end == std::string::npos) return std::nullopt;
  std::string_view fields = std::string_view(stat).substr(name_end + 2);
  if (take_until(fields, ' ') == "Z") return std::nullopt;
  return parse_number<pid_t>(take_until(fields, ' '));
}

std::vector<pid_t> signal_tree(pid_t root, int number) {
  std::vector<pid_t> tree;
  for (std::vector<pid_t> level{root}; !level.empty(); level = children_of(level)) {
    for (const pid_t pid : level) {
      // Stopped first, so that it starts no child that would be missed.
      if (number == SIGKILL || number == SIGSTOP) ::kill(pid, SIGSTOP);
      tree.push_back(pid);
    }
  }
  for (const pid_t pid : tree) {
    ::kill(pid, number);
  }
  return tree;
}

std::vector<std::string> inherited_environment(bool with_settings) {
  std::vector<std::string> variables;
  for (char** entry = environ; *entry != nullptr; ++entry) {
    const bool is_setting = std::string_view(*entry).starts_with("EDGELINK_");
    if (with_settings || !is_setting) variables.emplace_back(*entry);
  }
  return variables;
}

}  // namespace edgelink
