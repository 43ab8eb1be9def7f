#pragma once

#include <chrono>
#include <csignal>
#include <functional>
#include <list>
#include <stop_token>
#include <string>
#include <vector>

#include "tools/process/child_process.hpp"
#include "tools/up/workspace.hpp"

namespace edgelink {

struct Program {
  std::string name;  // its output is added to <name>.log
  std::vector<std::string> command;
  ChildOptions options{.environment = inherited_environment()};
  int stop_signal = SIGTERM;
};

// Thrown by whatever was waiting when SIGINT or SIGTERM came.
struct Interrupted : std::exception {};

// Runs programs, and stops them newest first when it ends. If one ends by itself, whatever is
// waiting throws std::runtime_error with the end of that one's log.
class Supervisor {
 public:
  Supervisor(const Workspace& workspace, std::stop_token stop);
  ~Supervisor();

  // Returns standard output, and throws unless the status is 0.
  std::string run(Program program);
  void start(Program program, const std::function<bool(pid_t)>& ready);
  // Calls `meanwhile` a few times a second.
  [[noreturn]] void watch(const std::function<void()>& meanwhile);

 private:
  struct Running {
    Running(const Program& started, std::size_t log_size);

    Program program;
    std::size_t log_start;
    ChildProcess process;
  };

  Running& launch(Program& program);
  void pause_and_check(std::chrono::milliseconds duration, const Running* may_end = nullptr);
  [[noreturn]] void fail(const Running& running, const std::string& what) const;

  const Workspace& workspace_;
  std::stop_token stop_;
  std::list<Running> running_;
};

}  // namespace edgelink
