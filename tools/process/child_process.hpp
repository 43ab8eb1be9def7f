#pragma once

#include <sys/types.h>

#include <optional>
#include <string>
#include <vector>

#include "tools/process/host.hpp"

namespace edgelink {

struct ChildOptions {
  std::vector<std::string> environment;  // NAME=value; nothing else is inherited
  int input = -1;                        // descriptors; -1 is /dev/null
  int output = -1;
  int errors = -1;
  int extra = -1;  // if any, it becomes descriptor 3
  std::string directory;
  std::optional<Account> account;
  int signal_when_orphaned = 0;  // sent to the child when the thread that started it ends
};

// A child in a process group of its own. It and its descendants are killed with this object.
class ChildProcess {
 public:
  // Throws std::runtime_error if the program cannot be started.
  ChildProcess(const std::vector<std::string>& command, const ChildOptions& options);
  ~ChildProcess() { kill(); }
  ChildProcess(const ChildProcess&) = delete;
  ChildProcess& operator=(const ChildProcess&) = delete;

  pid_t pid() const { return pid_; }
  // The exit status, or 128 + the signal that ended it; nothing while it runs.
  std::optional<int> status();
  void signal(int number);
  void kill();

 private:
  void reap(int flags);

  pid_t pid_ = 0;
  std::optional<int> status_;
};

// Neither counts a zombie as a process.
std::optional<pid_t> parent_of(pid_t pid);
std::vector<pid_t> children_of(const std::vector<pid_t>& parents);

// Signals a process and all its descendants, whatever groups they are in, and returns their ids.
std::vector<pid_t> signal_tree(pid_t root, int number);

// This process's environment. The EDGELINK_* settings may hold secrets, so only edgelink gets them.
std::vector<std::string> inherited_environment(bool with_settings = false);

}  // namespace edgelink
