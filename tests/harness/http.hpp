#pragma once

#include <cstdint>
#include <iosfwd>
#include <nlohmann/json_fwd.hpp>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

namespace edgelink::test {

using Headers = std::vector<std::pair<std::string, std::string>>;

// Names are compared without case. Repeated headers are joined by ", "; a missing one is "".
std::string header_value(const Headers& headers, std::string_view name);

struct Request {
  std::string method = "GET";
  std::string path = "/";  // with any query; sent byte for byte
  Headers headers;         // an empty value removes a header that the client would add
  std::string body;
  bool http2 = false;        // needs TLS
  std::string from_address;  // another loopback address to send from, such as 127.0.0.2

  std::string header(std::string_view name) const { return header_value(headers, name); }
  nlohmann::json json() const;
};

struct Response {
  int status = 0;  // 0: no answer came, and `error` says why
  Headers headers;
  std::string body;
  bool http2 = false;
  std::string error;

  std::string header(std::string_view name) const { return header_value(headers, name); }
  bool has_header(std::string_view name) const;
  std::string location() const { return header("Location"); }
  // An edge's $edgelink_source.
  std::string source() const { return header("X-Edgelink-Source"); }
  nlohmann::json json() const;
};

std::ostream& operator<<(std::ostream& out, const Response& response);

// "http://127.0.0.1:<port>"
std::string loopback_url(std::uint16_t port, std::string_view scheme = "http");

// Each request has a connection of its own. Redirects are never followed, proxies never used, and
// only test_ca() is trusted. Safe to call from several threads.
Response fetch(const std::string& origin, const Request& request);
// All at once, up to `connections` of them. Answers are in the order of the requests.
std::vector<Response> fetch_all(const std::string& origin, const std::vector<Request>& requests,
                                int connections = 1000);

}  // namespace edgelink::test
