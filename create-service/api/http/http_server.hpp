#pragma once

#include <cstddef>
#include <functional>
#include <memory>
#include <stop_token>
#include <string>

#include "create-service/api/request.hpp"
#include "create-service/api/settings.hpp"
#include "create-service/base/metrics.hpp"

namespace edgelink {

inline Counter memory_failures{"edgelink_api_out_of_memory_total",
                               "Steps of API requests for which the system had no memory."};

// A client whose request awaits its answer. Usable from any thread.
class HttpConnection {
 public:
  // Called on the network thread, with the body or with why there is none.
  using OnBody = std::function<void(std::string body, const Problem* problem)>;

  virtual ~HttpConnection() = default;
  virtual const std::string& peer() const = 0;
  // Charges the connection, and the memory of its body and its answer, to a client until the answer
  // has been sent. Throws a Problem if the client has its share of connections already.
  virtual void charge(const std::string& client) = 0;
  // Throws a Problem if that client's bodies and unsent answers fill its share of memory.
  virtual void require_memory() = 0;
  virtual void read_body(std::size_t max_bytes, OnBody on_body) = 0;
  // Must be called once for each request, but not while its body is awaited.
  virtual void respond(Response response) = 0;
};

// Called on the network thread. The request has its method and headers, and its whole target in
// `path`. If the client sent no valid request or there is no room for it, `refusal` says so.
using HttpHandler =
    std::function<void(Request, std::shared_ptr<HttpConnection>, const Problem* refusal)>;

// HTTP/1.1 on one thread.
class HttpServer {
 public:
  explicit HttpServer(const Settings& settings);

  // Serves until `stop`, and then until the requests in hand are answered. `on_overdue` is called
  // if that takes longer than `drain_timeout`, and should make them fail.
  void run(const HttpHandler& handler, const std::stop_token& stop,
           const std::function<void()>& on_overdue);

 private:
  class Listener;
  std::shared_ptr<Listener> listener_;
};

}  // namespace edgelink
