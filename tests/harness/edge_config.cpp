#include "tests/harness/edge_config.hpp"

#include <unistd.h>

#include <cstdlib>

#include "tests/harness/certificates.hpp"
#include "tests/harness/text.hpp"

namespace edgelink::test {
namespace {

std::string module_directives(const EdgeOptions& options) {
  std::string text;
  const auto add = [&](const std::string& name, const std::string& value) {
    if (value.empty() || contains(options.http, name + " ")) return;
    text += "  " + name + " \"" + value + "\";\n";
  };
  add("edgelink_zone", "4m");
  add("edgelink_postgres", options.postgres);
  add("edgelink_redis", options.redis);
  if (options.default_timeouts) return text;
  add("edgelink_redis_timeout", "10s");
  add("edgelink_postgres_timeout", "20s");
  add("edgelink_timeout", "40s");
  return text;
}

std::string tls_directives(std::uint16_t port) {
  const Certificate& certificate = localhost_certificate();
  return "    listen 127.0.0.1:" + std::to_string(port) + " ssl http2;\n    ssl_certificate " +
         certificate.cert_file + ";\n    ssl_certificate_key " + certificate.key_file + ";\n";
}

std::string generated_config(const EdgeOptions& options, std::uint16_t port,
                             std::uint16_t tls_port) {
  const std::string source_header = "add_header X-Edgelink-Source $edgelink_source always;\n";
  std::string text = "load_module " + options.module + ";\n";
  if (geteuid() == 0) text += "user root;\n";
  text += "worker_processes " + std::to_string(options.workers) + ";\n" + options.main +
          "\nevents { worker_connections 2048; }\nhttp {\n";
  if (!contains(options.http, "access_log ")) text += "  access_log off;\n";
  for (const char* kind : {"client_body", "proxy", "fastcgi", "scgi", "uwsgi"}) {
    text += "  " + std::string(kind) + "_temp_path temp;\n";
  }
  text += module_directives(options) + options.http +
          "\n  server {\n    listen 127.0.0.1:" + std::to_string(port) + " backlog=4096;\n";
  if (options.tls) text += tls_directives(tls_port);
  text += source_header + options.server + "\n    location / {\n      edgelink;\n";
  // A location's own add_header hides those of its server.
  if (contains(options.location, "add_header")) text += source_header;
  return text + options.location +
         "\n    }\n    location = /metrics { edgelink_metrics; }\n  }\n}\n";
}

}  // namespace

Arguments configure_nginx(const EdgeOptions& options, const TempDir& directory, std::uint16_t port,
                          std::uint16_t tls_port) {
  const std::string config = directory.write(
      "nginx.conf", std::string(options.daemon ? "" : "daemon off;\n") +
                        "pid nginx.pid;\nerror_log error.log notice;\n" +
                        (options.whole_config.empty() ? generated_config(options, port, tls_port)
                                                      : options.whole_config) +
                        // Kept across a binary upgrade.
                        "env LD_PRELOAD;\nenv ASAN_OPTIONS;\nenv UBSAN_OPTIONS;\n");
  return {nginx_path(), "-p", directory.path(), "-c", config, "-e", "stderr"};
}

Environment nginx_environment(const EdgeOptions& options, const TempDir& directory) {
  Environment environment = options.environment;
  if (const char* runtime = std::getenv("EDGELINK_TEST_PRELOAD")) {
    const std::string report = "log_path=" + directory.path("sanitizer");
    environment["LD_PRELOAD"].insert(0, std::string(runtime) + " ");
    // NGINX leaves its pools to the operating system when it exits.
    environment["ASAN_OPTIONS"] = "detect_leaks=0:" + report;
    environment["UBSAN_OPTIONS"] = "print_stacktrace=1:" + report;
  }
  return environment;
}

}  // namespace edgelink::test
