#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <string>

#include "tests/harness/files.hpp"
#include "tests/harness/process.hpp"
#include "tests/harness/socket.hpp"

namespace edgelink::test {

// What the real servers of the harness share. Each keeps its port and files across restarts.
class Server {
 public:
  std::uint16_t port() const { return port_; }
  const TempDir& directory() const { return directory_; }
  bool running() const { return process_ && process_->running(); }
  Process& process() const;
  // Standard output and error of every run so far.
  std::string log() const;

  void kill() { process().kill(); }
  void freeze() { process().freeze(); }
  void thaw() { process().thaw(); }

 protected:
  explicit Server(std::uint16_t port = 0) : port_(port != 0 ? port : free_port()) {}
  ~Server() = default;

  bool started() const { return process_ != nullptr; }
  // Throws, with the log, if the process ends before it is ready.
  void launch(const Arguments& command, const ProcessOptions& options,
              const std::function<bool()>& ready);
  // Stops it if it is running, frozen or not.
  void shut_down(int signal_number);

 private:
  std::uint16_t port_;
  TempDir directory_;
  std::string earlier_log_;
  std::unique_ptr<Process> process_;
};

}  // namespace edgelink::test
