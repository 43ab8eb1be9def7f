#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "tests/harness/certificates.hpp"
#include "tests/harness/http.hpp"

namespace edgelink::test {

// An HTTP/1.1 server that records requests and answers as its handler says (200 by default).
//   MockServer cdn([](const Request&) { return Response{.status = 429}; });
//   MockServer secure(handler, localhost_certificate());
class MockServer {
 public:
  // Handlers run one at a time, on the server's threads.
  using Handler = std::function<Response(const Request&)>;
  // Statuses that send nothing: close the connection, or keep it open until the client gives up.
  static constexpr int kHangUp = 0;
  static constexpr int kNeverAnswer = -1;

  explicit MockServer(Handler handler = {}, const std::optional<Certificate>& tls = {});
  ~MockServer();

  std::uint16_t port() const;
  std::string url(const std::string& path = {}) const;
  void set_handler(Handler handler);
  // Those whose handler has returned, oldest first.
  std::vector<Request> requests() const;

 private:
  struct State;
  std::unique_ptr<State> state_;
};

}  // namespace edgelink::test
