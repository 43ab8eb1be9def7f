#include "tests/harness/varnish.hpp"

#include <stdexcept>

#include "tests/harness/files.hpp"
#include "tests/harness/text.hpp"

namespace edgelink::test {
namespace {

std::string shipped_vcl_for(const std::vector<std::uint16_t>& edge_ports) {
  std::string vcl = read_file(source_path("config/cdn/varnish.vcl"));
  const auto set = [&](const std::string& from, const std::string& to) {
    if (!contains(vcl, from)) throw std::logic_error("varnish.vcl no longer has " + from);
    vcl = replaced(vcl, from, to);
  };
  set(":8080\"", ":" + std::to_string(edge_ports.at(0)) + "\"");
  set(":8090\"", ":" + std::to_string(edge_ports.back()) + "\"");
  set("connect_timeout = 1s", "connect_timeout = 50s");
  set("first_byte_timeout = 3s", "first_byte_timeout = 50s");
  return vcl;
}

}  // namespace

Varnish::Varnish(const std::vector<std::uint16_t>& edge_ports) {
  const std::string vcl = directory().write("varnish.vcl", shipped_vcl_for(edge_ports));
  // clang-format off
  launch({"varnishd", "-F", "-j", "none", "-T", "none", "-f", vcl, "-n", work_directory(),
          "-a", "127.0.0.1:" + std::to_string(port()), "-s", "malloc,1m", "-l", "8m",
          "-p", "thread_pools=1", "-p", "thread_pool_min=20",
          "-p", "cc_command=exec cc -pthread -fpic -shared -o %o %s"},
         // clang-format on
         {}, [&] { return contains(log(), "Child starts") && accepts_connections(port()); });
}

std::string Varnish::cdn_settings() const {
  return "[[cdn]]\nkind = 'varnish'\nnodes = ['" + url() + "']\n";
}

Response Varnish::get(const std::string& path, const Headers& headers) const {
  return fetch(url(), {.path = path, .headers = headers});
}

// A hit names two transactions: its own, and the one that fetched the object.
bool Varnish::is_hit(const Response& response) {
  return contains(response.header("X-Varnish"), " ");
}

}  // namespace edgelink::test
