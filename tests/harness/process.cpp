#include "tests/harness/process.hpp"

#include <fcntl.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <optional>
#include <stdexcept>

#include "tests/harness/janitor.hpp"
#include "tests/harness/wait.hpp"
#include "tools/process/child_process.hpp"

namespace edgelink::test {
namespace {

// Unlike a pipe, it never fills, so nobody has to drain it while the child runs.
class MemoryFile {
 public:
  MemoryFile() : descriptor_(memfd_create("edgelink-test", MFD_CLOEXEC)) {
    fchmod(descriptor_, 0666);
  }
  ~MemoryFile() { close(descriptor_); }

  int for_writing() const {
    fcntl(descriptor_, F_SETFL, O_APPEND);
    return descriptor_;
  }

  int for_reading(const std::string& contents) const {
    if (pwrite(descriptor_, contents.data(), contents.size(), 0) != std::ssize(contents)) {
      throw std::runtime_error("cannot store a child's input");
    }
    return descriptor_;
  }

  std::string contents() const {
    std::string text;
    char buffer[65536];
    while (true) {
      const ssize_t size = pread(descriptor_, buffer, sizeof buffer, std::ssize(text));
      if (size <= 0) return text;
      text.append(buffer, static_cast<std::size_t>(size));
    }
  }

 private:
  int descriptor_;
};

std::vector<std::string> environment_with(const Environment& extra) {
  std::vector<std::string> variables = inherited_environment();
  std::erase_if(variables, [&](const std::string& variable) {
    return extra.contains(variable.substr(0, variable.find('=')));
  });
  for (const auto& [name, value] : extra) {
    variables.emplace_back(name).append("=").append(value);
  }
  return variables;
}

}  // namespace

struct Process::State {
  std::string name;
  MemoryFile input, output, errors;
  std::optional<ChildProcess> child;
};

Process::Process(const Arguments& command, const ProcessOptions& options)
    : state_(std::make_unique<State>()) {
  state_->name = command.at(0);
  const bool away_from_checkout = options.unprivileged && options.directory.empty();
  state_->child.emplace(
      command,
      ChildOptions{.environment = environment_with(options.environment),
                   .input = state_->input.for_reading(options.input),
                   .output = state_->output.for_writing(),
                   .errors = state_->errors.for_writing(),
                   .directory = away_from_checkout ? "/" : options.directory,
                   .account = options.unprivileged ? unprivileged_account() : std::nullopt});
  janitor::watch_process(pid());
}

// NOLINTNEXTLINE(bugprone-exception-escape): failing to stop a server should end the test
Process::~Process() {
  state_->child->kill();
  janitor::forget_process(pid());
}

pid_t Process::pid() const {
  return state_->child->pid();
}

bool Process::running() {
  if (!state_->child->status()) return true;
  janitor::forget_process(pid());
  return false;
}

std::string Process::out() const {
  return state_->output.contents();
}

std::string Process::err() const {
  return state_->errors.contents();
}

void Process::signal(int number) {
  state_->child->signal(number);
}

Outcome Process::wait() {
  if (!eventually([&] { return !running(); })) {
    throw std::runtime_error(state_->name + " did not end:\n" + err());
  }
  return {*state_->child->status(), out(), err()};
}

Outcome Process::stop(int signal_number) {
  signal(signal_number);
  return wait();
}

void Process::kill() {
  if (!running()) return;
  const std::vector<pid_t> tree = signal_tree(pid(), SIGKILL);
  wait();
  wait_until("the descendants of " + state_->name + " are gone",
             [&] { return std::none_of(tree.begin(), tree.end(), process_exists); });
}

void Process::freeze() {
  if (running()) signal_tree(pid(), SIGSTOP);
}

void Process::thaw() {
  if (running()) signal_tree(pid(), SIGCONT);
}

Outcome run(const Arguments& command, const ProcessOptions& options) {
  return Process(command, options).wait();
}

std::string run_ok(const Arguments& command, const ProcessOptions& options) {
  const Outcome outcome = run(command, options);
  if (outcome.status == 0) return outcome.out;
  throw std::runtime_error(command[0] + " ended with status " + std::to_string(outcome.status) +
                           ":\n" + outcome.err + outcome.out);
}

bool process_exists(pid_t pid) {
  return parent_of(pid).has_value();
}

}  // namespace edgelink::test
