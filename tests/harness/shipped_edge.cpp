#include "tests/harness/shipped_edge.hpp"

#include <unistd.h>

namespace edgelink::test {

void ShippedConfiguration::load(const std::string& name) {
  files.write("edge-password", "edge secret\n");
  const Outcome migrated = cli({"migrate", "--edge-role", "edgelink_edge", "--edge-password-file",
                                files.path("edge-password")});
  if (migrated.status != 0) throw std::runtime_error(migrated.err);
  const Certificate& certificate = localhost_certificate();
  files.write("ca.pem", read_file(certificate.ca_file));
  for (const std::string host : {"s.example", "api.s.example", "go.example", "www.example.com"}) {
    files.write(host + ".pem", read_file(certificate.cert_file));
    files.write(host + ".key", read_file(certificate.key_file));
  }

  const auto at = [](std::uint16_t port) { return "127.0.0.1:" + std::to_string(port); };
  std::string private_http =
      "http {\nedgelink_redis_timeout 10s; edgelink_postgres_timeout 20s;"
      "edgelink_timeout 40s;\n";
  for (const std::string kind : {"client_body", "proxy", "fastcgi", "scgi", "uwsgi"}) {
    private_http += kind + "_temp_path temp;\n";
  }
  changes.insert(
      changes.end(),
      {{"modules/ngx_http_edgelink_module.so", module_path()},
       {"user www-data;", geteuid() == 0 ? "user root;" : ""},
       {"pid /run/nginx.pid;", ""},
       {"error_log /var/log/nginx/error.log warn;", ""},
       {"worker_processes auto;", ""},
       {"worker_rlimit_nofile 16384;", ""},
       {"flush=1s", "flush=10ms"},
       {"http {\n", private_http},
       {"listen 80 ", "listen " + at(http_port) + " "},
       {"listen 443 ", "listen " + at(https_port) + " "},
       {"127.0.0.1:8080", at(inner_port)},
       {"127.0.0.1:9113", at(metrics_port)},
       {"host=127.0.0.1 db", "host=127.0.0.1 port=" + std::to_string(postgres().port()) + " db"},
       {"redis://127.0.0.1:6379", redis().url()}});
  for (const char* path : {"/etc/edgelink/", "/etc/ssl/certs/", "/etc/ssl/private/",
                           "/var/log/nginx/", "/var/www/", "/var/cache/"}) {
    changes.emplace_back(path, files.path() + "/");
  }
  std::string config = read_file(folder + "/" + name + ".conf");
  origin = contains(config, "listen 443 ")  ? loopback_url(https_port, "https")
           : contains(config, "listen 80 ") ? loopback_url(http_port)
                                            : loopback_url(inner_port);
  for (const auto& [from, to] : changes) {
    config = replaced(config, from, to);
  }
  shipped.emplace(EdgeOptions{.whole_config = config});
}

Response ShippedConfiguration::visit(const std::string& path, const Headers& headers) const {
  return fetch(origin, {.path = path, .headers = headers});
}

std::string ShippedConfiguration::access_log() const {
  return read_file(files.path("access.log"));
}

}  // namespace edgelink::test
