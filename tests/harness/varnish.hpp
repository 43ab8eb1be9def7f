#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "tests/harness/http.hpp"
#include "tests/harness/server.hpp"

namespace edgelink::test {

// Varnish with config/cdn/varnish.vcl, in front of one or two edges with `edgelink_cdn varnish`.
// It compiles the VCL as it starts, which takes about a second.
class Varnish : public Server {
 public:
  explicit Varnish(const std::vector<std::uint16_t>& edge_ports);

  std::string url() const { return loopback_url(port()); }
  // For varnishncsa -n.
  std::string work_directory() const { return directory().path("work"); }
  // The service's settings for purging it.
  std::string cdn_settings() const;

  Response get(const std::string& path, const Headers& headers = {}) const;
  static bool is_hit(const Response& response);
};

}  // namespace edgelink::test
