#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <memory>
#include <stop_token>
#include <string>

#include "create-service/api/request.hpp"
#include "create-service/base/metrics.hpp"
#include "create-service/base/settings.hpp"

namespace edgelink {

inline Counter memory_failures{"edgelink_api_out_of_memory_total",
                               "Steps of API requests for which the system had no memory."};

struct ListenAddress {
  std::string host;  // a name, or an address without brackets
  std::uint16_t port = 0;
};

// The `listen` setting. Throws BadSetting.
ListenAddress listen_address(const Settings& settings);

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

// Called on the network thread.
class HttpHandler {
 public:
  virtual ~HttpHandler() = default;
  // The request has its method and headers, and its whole target in `path`.
  virtual void handle(Request request, std::shared_ptr<HttpConnection> connection) = 0;
  // Answers a client that sent no valid request, or for whom there is no room.
  virtual void refuse(const Problem& problem, std::shared_ptr<HttpConnection> connection) = 0;
};

// HTTP/1.1 on one thread.
class HttpServer {
 public:
  explicit HttpServer(const Settings& settings);
  ~HttpServer();

  // Serves until `stop`, and then until the requests in hand are answered. `on_overdue` is called
  // if that takes longer than `drain_timeout`, and should make them fail.
  void run(HttpHandler& handler, const std::stop_token& stop,
           const std::function<void()>& on_overdue);

 private:
  class Listener;
  std::unique_ptr<Listener> listener_;
};

}  // namespace edgelink
