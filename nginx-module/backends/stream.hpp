#pragma once

#include <string>
#include <string_view>

#include "common/redis_address.hpp"
#include "nginx-module/backends/host_lookup.hpp"

namespace edgelink {

// A buffered client connection over NGINX's sockets and TLS layer.
class Stream {
 public:
  // Any of these may close the stream, but not destroy it.
  class Listener {
   public:
    virtual void on_bytes(std::string_view bytes) = 0;
    virtual void on_broken(std::string_view cause) = 0;

   protected:
    ~Listener() = default;
  };

  // With `tls`, the server's certificate must name the host set there, or else the endpoint's.
  Stream(const EventLoop& loop, RedisEndpoint endpoint, ngx_ssl_t* tls, Listener& listener);
  Stream(const Stream&) = delete;
  Stream& operator=(const Stream&) = delete;
  ~Stream() { close(); }

  const RedisEndpoint& endpoint() const noexcept { return endpoint_; }

  void open();
  void prefer_next_address() noexcept { lookup_.prefer_next_address(); }
  void close() noexcept;

  // Sent at the end of this turn of the event loop, or once connected. While earlier bytes await
  // their answer, these wait for it too, but for a millisecond at most.
  void write(std::string_view bytes);
  std::size_t unsent_bytes() const noexcept { return output_.size(); }
  void flush();

 private:
  static void on_event(ngx_event_t* event) noexcept;

  void connect(const std::string& address);
  void start_tls();
  void begin_traffic();
  void read();
  void fail_io(std::string_view what);
  void fail(const std::string& cause);

  const RedisEndpoint endpoint_;
  ngx_ssl_t* const tls_;
  Listener& listener_;
  HostLookup lookup_;
  Timer flush_soon_{[this] { flush(); }};
  // NGINX would log every failed attempt. The listener throttles them, so this log is silent.
  ngx_log_t log_{};
  const char* tls_alert_ = nullptr;
  ngx_pool_t* pool_ = nullptr;
  ngx_connection_t* connection_ = nullptr;
  bool established_ = false;
  bool awaits_answer_ = false;
  std::string output_;
};

}  // namespace edgelink
