#include "tests/harness/server.hpp"

#include <stdexcept>

#include "tests/harness/wait.hpp"

namespace edgelink::test {

Process& Server::process() const {
  if (!process_) throw std::logic_error("the server has not been started");
  return *process_;
}

std::string Server::log() const {
  return process_ ? earlier_log_ + process_->out() + process_->err() : "";
}

void Server::launch(const Arguments& command, const ProcessOptions& options,
                    const std::function<bool()>& ready) {
  if (running()) throw std::logic_error(command[0] + " is already running");
  earlier_log_ = log();
  process_ = std::make_unique<Process>(command, options);
  // A daemon's first process ends well, and leaves the work to a child.
  const auto failed = [&] { return !running() && process_->wait().status != 0; };
  if (!eventually([&] { return failed() || ready(); }) || failed()) {
    throw std::runtime_error(command[0] + " did not start:\n" + log());
  }
}

void Server::shut_down(int signal_number) {
  if (!running()) return;
  thaw();
  process_->stop(signal_number);
}

}  // namespace edgelink::test
