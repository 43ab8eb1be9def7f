#pragma once

#include <functional>
#include <memory>
#include <string>
#include <vector>

#include "nginx-module/backends/event_loop.hpp"
#include "nginx-module/backends/timer.hpp"

namespace edgelink {

// Turns a host into a numeric address without blocking: through NGINX's resolver if one is
// configured, and otherwise through the system's, on a thread of its own.
class HostLookup {
 public:
  // Exactly one of the two arguments is empty.
  using Done = std::function<void(const std::string& address, const std::string& error)>;

  HostLookup(const EventLoop& loop, std::string host, Done done);
  HostLookup(const HostLookup&) = delete;
  HostLookup& operator=(const HostLookup&) = delete;
  ~HostLookup() { cancel(); }

  // Resolves afresh. `done` is never called from here.
  void start();
  void cancel() noexcept;
  // For a name with several addresses, after the one in use has disappointed.
  void prefer_next_address() noexcept { ++preferred_; }

 private:
  struct Result;

  void ask_nginx();
  void ask_system();
  void on_nginx_reply(ngx_resolver_ctx_t* reply);
  void deliver();

  const EventLoop& loop_;
  std::string host_;
  const Done done_;
  std::shared_ptr<Result> result_;
  ngx_resolver_ctx_t* query_ = nullptr;
  Timer timer_{[this] { deliver(); }};
  std::size_t preferred_ = 0;
};

}  // namespace edgelink
