#pragma once

#include <sys/types.h>

#include <csignal>
#include <map>
#include <memory>
#include <string>
#include <vector>

namespace edgelink::test {

using Arguments = std::vector<std::string>;
using Environment = std::map<std::string, std::string>;

struct ProcessOptions {
  Environment environment;  // added to the test's own, less any EDGELINK_* variables
  std::string input;        // all of standard input
  std::string directory;
  bool unprivileged = false;  // if the test runs as root, run as an ordinary user
};

struct Outcome {
  int status = 0;  // the exit status, or 128 + the signal that ended it
  std::string out;
  std::string err;
};

// A child process. It and its descendants are killed with this object, or when the test program
// dies, however that happens.
class Process {
 public:
  explicit Process(const Arguments& command, const ProcessOptions& options = {});
  ~Process();

  pid_t pid() const;
  bool running();
  std::string out() const;  // so far
  std::string err() const;

  void signal(int number);
  // Throws if it has not ended within kPatience.
  Outcome wait();
  Outcome stop(int signal_number = SIGTERM);

  // These three act on its descendants too.
  void kill();
  void freeze();
  void thaw();

 private:
  struct State;
  std::unique_ptr<State> state_;
};

Outcome run(const Arguments& command, const ProcessOptions& options = {});
// Returns standard output. Throws, with standard error, unless the status is 0.
std::string run_ok(const Arguments& command, const ProcessOptions& options = {});

// False for a zombie too.
bool process_exists(pid_t pid);

}  // namespace edgelink::test
