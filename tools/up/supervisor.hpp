#pragma once

#include <fmt/format.h>

#include <csignal>
#include <functional>
#include <list>
#include <thread>

#include "create-service/base/stop.hpp"
#include "tools/process/child_process.hpp"
#include "tools/up/workspace.hpp"

namespace edgelink {

struct Program {
  std::string name;  // its output is added to <name>.log
  std::vector<std::string> command;
  int stop_signal = SIGTERM;
  OpenFile input;
  OpenFile extra;  // becomes descriptor 3
  ChildOptions options{.environment = inherited_environment()};
};

// Thrown by whatever was waiting when SIGINT or SIGTERM came.
struct Interrupted : std::exception {};

// Runs programs, and stops them newest first when it ends. If one ends by itself, whatever is
// waiting throws std::runtime_error with the end of that one's log.
class Supervisor {
 public:
  explicit Supervisor(const Workspace& workspace) : workspace_(workspace) {}

  ~Supervisor() {
    for (; !running_.empty(); running_.pop_back()) {
      Running& newest = running_.back();
      newest.process.signal(newest.program.stop_signal);
      for (Duration waited{}; !newest.process.status() && waited < kStopLimit; waited += kPoll) {
        std::this_thread::sleep_for(kPoll);
      }
    }
  }

  // Waits for it to end, and throws unless the status is 0.
  void run(Program program) {
    Running& task = launch(std::move(program));
    while (!task.process.status()) {
      pause(kPoll, &task.process);
    }
    if (task.process.status() != 0) fail(task, "failed");
    running_.pop_back();
  }

  void start(Program program, const std::function<bool(pid_t)>& is_ready) {
    const Running& server = launch(std::move(program));
    for (Duration waited{}; waited < kStartLimit; waited += kPoll) {
      pause(kPoll);
      if (is_ready(server.process.pid())) return;
    }
    fail(server, "did not become ready");
  }

  void pause(Duration duration, const ChildProcess* may_end = nullptr) {
    if (!pause_for(duration, stop_on_signals())) throw Interrupted();
    for (Running& running : running_) {
      const std::optional<int> status = running.process.status();
      if (status && &running.process != may_end) {
        fail(running, fmt::format("ended with status {}", *status));
      }
    }
  }

 private:
  static constexpr Duration kPoll{20};
  static constexpr std::chrono::minutes kStartLimit{10};  // PostgreSQL may have much to replay
  static constexpr std::chrono::seconds kStopLimit{15};
  static constexpr std::uintmax_t kShownLogBytes = 2000;

  struct Running {
    Program program;
    std::uintmax_t log_start;
    ChildProcess process{program.command, program.options};
  };

  Running& launch(Program program) {
    const std::string log_name = program.name + ".log";
    const OpenFile log = workspace_.open(log_name, "a");
    program.options.output = program.options.errors = fileno(log.get());
    if (program.input) program.options.input = fileno(program.input.get());
    if (program.extra) program.options.extra = fileno(program.extra.get());
    program.options.signal_when_orphaned = program.stop_signal;
    return running_.emplace_back(program, std::filesystem::file_size(workspace_.path(log_name)));
  }

  [[noreturn]] void fail(const Running& running, const std::string& what) const {
    const std::string log = running.program.name + ".log";
    const std::uintmax_t size = std::filesystem::file_size(workspace_.path(log));
    const std::uintmax_t start = std::max(running.log_start, size - std::min(size, kShownLogBytes));
    throw std::runtime_error(fmt::format("{} {}. The end of {}:\n{}", running.program.name, what,
                                         workspace_.path(log),
                                         trimmed(workspace_.read(log, start))));
  }

  const Workspace& workspace_;
  std::list<Running> running_;
};

}  // namespace edgelink
