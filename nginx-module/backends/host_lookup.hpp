#pragma once

#include <functional>
#include <future>
#include <set>
#include <string>
#include <utility>

#include "nginx-module/backends/event_loop.hpp"

namespace edgelink {

// Turns a host into a numeric address without blocking: through NGINX's resolver if one is
// configured, and otherwise through the system's, on a thread of its own.
class HostLookup {
 public:
  // Exactly one of the two arguments is empty.
  using Done = std::function<void(const std::string& address, const std::string& error)>;

  HostLookup(const EventLoop& loop, std::string host, Done done)
      : loop_(loop), host_(std::move(host)), done_(std::move(done)) {}
  HostLookup(const HostLookup&) = delete;
  HostLookup& operator=(const HostLookup&) = delete;
  ~HostLookup() { cancel(); }

  // Resolves afresh. `done` is never called from here.
  void start();
  void cancel() noexcept;
  // For a name with several addresses, after the one in use has failed.
  void prefer_next_address() noexcept { ++preferred_; }

 private:
  struct Result {
    static Result from_system(const std::string& host, int flags);
    void add(const sockaddr* address, socklen_t length);

    // Sorted by family, IPv4 first, so that successive attempts reach every address.
    std::set<std::pair<sa_family_t, std::string>> addresses;
    std::string error;
  };

  void ask_nginx();
  void ask_system();
  void deliver();

  const EventLoop& loop_;
  std::string host_;
  const Done done_;
  Result result_;
  ngx_resolver_ctx_t* query_ = nullptr;
  std::future<Result> from_thread_;
  Timer timer_{[this] { deliver(); }};
  std::size_t preferred_ = 0;
};

}  // namespace edgelink
