#pragma once

#include <sys/types.h>

#include <cstdint>
#include <string>
#include <vector>

#include "tests/harness/http.hpp"
#include "tests/harness/server.hpp"

namespace edgelink::test {

// Text goes into nginx.conf as it is. Unless `http` sets them, the zone is 4m and the module's
// three timeouts are raised to tens of seconds, so that a busy machine fails no test.
struct EdgeOptions {
  std::string postgres;  // a conninfo; empty leaves the directive out
  std::string redis;     // a URL; likewise
  std::string http;
  std::string server;
  std::string location;  // inside `location / { edgelink; }`
  std::string main;
  int workers = 1;
  bool tls = false;        // also listen on tls_port(), with HTTP/2
  bool daemon = false;     // needed by upgrade_binary(); process() is then of no use
  std::uint16_t port = 0;  // 0 takes a free one
  Environment environment;
  // The whole file, in place of what the fields above make. It must listen on `port`, and leave out
  // `daemon`, `pid` and the main `error_log`.
  std::string whole_config;
  std::string module = module_path();
  bool default_timeouts = false;
};

// Stock NGINX with the module. It serves /metrics, sends $edgelink_source as X-Edgelink-Source, and
// fails the test on any alert, crash or sanitizer report, or if it will not quit gracefully.
class Edge : public Server {
 public:
  explicit Edge(EdgeOptions options);
  ~Edge();

  // `nginx -t`, whose messages are in `err`.
  static Outcome check_config(const EdgeOptions& options);

  std::string url() const { return loopback_url(port()); }
  std::uint16_t tls_port() const { return tls_port_; }
  std::string tls_url() const { return loopback_url(tls_port_, "https"); }

  Response get(const std::string& path, const Headers& headers = {}) const;
  // Over TLS if the request asks for HTTP/2.
  Response request(const Request& request) const;
  std::vector<Response> get_all(const std::vector<std::string>& paths) const;

  std::string metrics() const;
  // See metric_value().
  double metric(const std::string& selector) const;
  std::string error_log() const;
  // Lets the log hold alerts with this text, as it will after killing a worker.
  void allow_alert(const std::string& text);

  pid_t master_pid() const;
  // Old workers too, until they have left.
  std::vector<pid_t> worker_pids() const;
  // SIGKILLs a worker and returns when it has been replaced.
  void kill_worker(pid_t worker);

  // What the next reload() or start() will use.
  EdgeOptions& options() { return options_; }
  // Returns once only new workers accept connections; false if NGINX refused the configuration.
  bool reload();
  // Starts a new master beside the old one, then has the old one quit.
  void upgrade_binary();
  void start();
  // A graceful quit.
  void stop();

 private:
  void report_faults() const;

  EdgeOptions options_;
  std::uint16_t tls_port_;
  std::vector<std::string> allowed_alerts_;
};

}  // namespace edgelink::test
