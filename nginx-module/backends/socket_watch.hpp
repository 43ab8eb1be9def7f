#pragma once

#include <fcntl.h>
#include <unistd.h>

#include <functional>
#include <utility>

#include "nginx-module/backends/nginx.hpp"

namespace edgelink {

// Has the event loop watch a socket that a library owns. It watches a duplicate, since the library
// may close the original at any time, and level-triggered, since the library need not drain it.
class SocketWatch {
 public:
  explicit SocketWatch(std::function<void()> on_ready) : on_ready_(std::move(on_ready)) {}
  SocketWatch(const SocketWatch&) = delete;
  SocketWatch& operator=(const SocketWatch&) = delete;
  ~SocketWatch() { stop(); }

  // Until stop(), `socket` must be the same one. False if NGINX has no room for it.
  bool watch(int socket, bool readable, bool writable) noexcept {
    return (connection_ != nullptr || adopt(socket)) &&
           want(connection_->read, NGX_READ_EVENT, readable) &&
           want(connection_->write, NGX_WRITE_EVENT, writable);
  }

  void stop() noexcept {
    if (connection_ == nullptr) return;
    // Closing a duplicate does not take it out of epoll.
    want(connection_->read, NGX_READ_EVENT, false);
    want(connection_->write, NGX_WRITE_EVENT, false);
    ngx_close_connection(std::exchange(connection_, nullptr));
  }

 private:
  bool adopt(int socket) noexcept {
    const int duplicate = fcntl(socket, F_DUPFD_CLOEXEC, 0);
    if (duplicate < 0) return false;
    connection_ = ngx_get_connection(duplicate, ngx_cycle->log);
    if (connection_ == nullptr) {
      close(duplicate);
      return false;
    }
    connection_->data = this;
    for (ngx_event_t* event : {connection_->read, connection_->write}) {
      event->log = ngx_cycle->log;
      event->handler = [](ngx_event_t* ready) {
        auto* watch = static_cast<SocketWatch*>(static_cast<ngx_connection_t*>(ready->data)->data);
        guarded(ready->log, watch->on_ready_);
      };
    }
    return true;
  }

  static bool want(ngx_event_t* event, ngx_int_t kind, bool wanted) noexcept {
    if (wanted == (event->active != 0)) return true;
    return (wanted ? ngx_add_event(event, kind, NGX_LEVEL_EVENT) : ngx_del_event(event, kind, 0)) ==
           NGX_OK;
  }

  std::function<void()> on_ready_;
  ngx_connection_t* connection_ = nullptr;
};

}  // namespace edgelink
