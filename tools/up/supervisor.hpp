#pragma once

#include <chrono>
#include <csignal>
#include <cstdio>
#include <filesystem>
#include <functional>
#include <list>
#include <memory>
#include <stop_token>
#include <string>
#include <string_view>
#include <vector>

#include "tools/process/child_process.hpp"

namespace edgelink {

using OpenFile = std::shared_ptr<std::FILE>;

// The directory in which `edgelink up` keeps everything. One process at a time may have it. Names
// are relative to it, and what it writes only the owner can read.
class Workspace {
 public:
  explicit Workspace(const std::string& directory);

  std::string path(std::string_view name) const { return directory_ + "/" + std::string(name); }
  bool has(std::string_view name) const { return std::filesystem::exists(path(name)); }
  // Empty if there is no such file.
  std::string read(std::string_view name) const;
  // Replaces the file in one step. Returns its path.
  std::string write(std::string_view name, std::string_view contents) const;
  // `mode` is fopen's.
  OpenFile open(std::string_view name, const std::string& mode) const;
  std::string make_folder(std::string_view name) const;

  // A random password, the same on every run.
  std::string password(std::string_view name) const;

 private:
  std::string directory_;
  OpenFile lock_;
};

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
  Supervisor(const Workspace& workspace, std::stop_token stop)
      : workspace_(workspace), stop_(std::move(stop)) {}
  ~Supervisor();

  // Returns standard output, and throws unless the status is 0.
  std::string run(Program program);
  void start(Program program, const std::function<bool(pid_t)>& ready);
  // Calls `meanwhile` a few times a second.
  [[noreturn]] void watch(const std::function<void()>& meanwhile);

 private:
  struct Running {
    Program program;
    std::size_t log_start;
    ChildProcess process{program.command, program.options};
  };

  Running& launch(Program& program);
  void pause_and_check(std::chrono::milliseconds duration, const Running* may_end = nullptr);
  [[noreturn]] void fail(const Running& running, const std::string& what) const;

  const Workspace& workspace_;
  std::stop_token stop_;
  std::list<Running> running_;
};

}  // namespace edgelink
