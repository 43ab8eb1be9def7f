#pragma once

#include <string>
#include <string_view>

#include "common/redis_address.hpp"
#include "nginx-module/backends/host_lookup.hpp"

namespace edgelink {

// A buffered client connection over NGINX's sockets and TLS layer. A subclass speaks the protocol.
class Stream {
 public:
  Stream(const Stream&) = delete;
  Stream& operator=(const Stream&) = delete;

  const RedisEndpoint& endpoint() const noexcept { return endpoint_; }

 protected:
  // With `tls`, the server's certificate must name the host set there, or else the endpoint's.
  Stream(const EventLoop& loop, RedisEndpoint endpoint, ngx_ssl_t* tls);
  ~Stream() { close(); }

  // Neither may destroy the stream. The first may close it, and the second must.
  virtual void on_bytes(std::string_view bytes) = 0;
  virtual void fail(std::string_view cause) = 0;

  void open() { endpoint_.is_unix_socket() ? connect("unix:" + endpoint_.host) : lookup_.start(); }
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

  const RedisEndpoint endpoint_;
  ngx_ssl_t* const tls_;
  HostLookup lookup_;
  Timer flush_soon_{[this] { flush(); }};
  // NGINX would log every failed attempt. The subclass logs fewer, so this log is silent.
  ngx_log_t log_{};
  const char* tls_alert_ = nullptr;
  ngx_pool_t* pool_ = nullptr;
  ngx_connection_t* connection_ = nullptr;
  bool established_ = false;
  bool awaits_answer_ = false;
  std::string output_;
};

}  // namespace edgelink
