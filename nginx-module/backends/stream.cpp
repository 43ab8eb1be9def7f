#include "nginx-module/backends/stream.hpp"

#include <openssl/ssl.h>
#include <openssl/x509v3.h>

#include <array>
#include <cerrno>
#include <cstring>

namespace edgelink {
namespace {

constexpr std::size_t kStreamPoolBytes = 1024;
constexpr std::int64_t kLongestHoldMs = 1;

}  // namespace

Stream::Stream(const EventLoop& loop, RedisEndpoint endpoint, ngx_ssl_t* tls)
    : endpoint_(std::move(endpoint)),
      tls_(tls),
      lookup_(loop, endpoint_.host, [this](const std::string& address, const std::string& error) {
        error.empty() ? connect(RedisEndpoint{address, endpoint_.port}.text()) : fail(error);
      }) {
  log_.file = ngx_cycle->log->file;
}

void Stream::connect(const std::string& address) {
  pool_ = ngx_create_pool(kStreamPoolBytes, &log_);
  if (pool_ == nullptr) return fail("out of memory");
  ngx_url_t url{};
  url.url = borrowed(copy_to_pool(pool_, address));
  url.no_resolve = 1;
  if (ngx_parse_url(pool_, &url) != NGX_OK || url.naddrs == 0) return fail("unusable address");

  ngx_peer_connection_t peer{};
  peer.sockaddr = url.addrs[0].sockaddr;
  peer.socklen = url.addrs[0].socklen;
  peer.name = &url.addrs[0].name;
  peer.get = ngx_event_get_peer;
  peer.log = &log_;
  const ngx_int_t status = ngx_event_connect_peer(&peer);
  if (status != NGX_OK && status != NGX_AGAIN) return fail_io("cannot connect");

  connection_ = peer.connection;
  connection_->data = this;
  connection_->pool = pool_;
  connection_->read->handler = connection_->write->handler = on_event;
  if (!endpoint_.is_unix_socket()) ngx_tcp_nodelay(connection_);
  if (status == NGX_OK) on_event(connection_->write);
}

void Stream::on_event(ngx_event_t* event) noexcept {
  auto* stream = static_cast<Stream*>(static_cast<ngx_connection_t*>(event->data)->data);
  guarded(ngx_cycle->log, [&] {
    if (!stream->established_) {
      stream->tls_ != nullptr ? stream->start_tls() : stream->begin_traffic();
    } else if (event->write != 0) {
      stream->flush();
    } else {
      stream->read();
    }
  });
}

void Stream::start_tls() {
  if (ngx_ssl_create_connection(tls_, connection_, NGX_SSL_CLIENT) != NGX_OK) {
    return fail("cannot start TLS");
  }
  SSL* session = connection_->ssl->connection;
  const char* tls_name = X509_VERIFY_PARAM_get0_host(SSL_CTX_get0_param(tls_->ctx), 0);
  const char* host = tls_name != nullptr ? tls_name : endpoint_.host.c_str();
  if (X509_VERIFY_PARAM_set1_ip_asc(SSL_get0_param(session), host) != 1 &&
      (SSL_set1_host(session, host) != 1 || SSL_set_tlsext_host_name(session, host) != 1)) {
    return fail("the host cannot be named in TLS");
  }
  // NGINX empties OpenSSL's error queue, so an alert is all that says why a peer refused.
  SSL_set_info_callback(session, [](const SSL* ssl, int event, int alert) {
    if ((event & SSL_CB_ALERT) == 0 || alert >> 8 != SSL3_AL_FATAL) return;
    const auto* connection = static_cast<ngx_connection_t*>(ngx_ssl_get_connection(ssl));
    static_cast<Stream*>(connection->data)->tls_alert_ = SSL_alert_desc_string_long(alert);
  });
  connection_->ssl->handler = [](ngx_connection_t* connection) {
    guarded(ngx_cycle->log, [&] { static_cast<Stream*>(connection->data)->begin_traffic(); });
  };
  errno = 0;
  if (ngx_ssl_handshake(connection_) != NGX_AGAIN) begin_traffic();
}

void Stream::begin_traffic() {
  if (tls_ != nullptr && connection_->ssl->handshaked == 0) {
    const long verdict = SSL_get_verify_result(connection_->ssl->connection);
    if (verdict == X509_V_OK) return fail_io("the TLS handshake failed");
    return fail(std::string("certificate refused: ") + X509_verify_cert_error_string(verdict));
  }
  established_ = true;
  connection_->read->handler = connection_->write->handler = on_event;
  flush();
  if (connection_ != nullptr && connection_->read->ready != 0) read();
}

// A packet costs both ends more than the commands in it do. So, as in Nagle's algorithm, what is
// written while a packet awaits its answer is gathered into the next one.
void Stream::write(std::string_view bytes) {
  output_.append(bytes);
  if (!established_) return;
  awaits_answer_ ? flush_soon_.set_within(kLongestHoldMs) : flush_soon_.post();
}

void Stream::flush() {
  if (!established_) return;
  flush_soon_.cancel();
  std::size_t sent = 0;
  while (sent < output_.size()) {
    const ssize_t count = connection_->send(
        connection_, reinterpret_cast<u_char*>(output_.data() + sent), output_.size() - sent);
    if (count == NGX_ERROR) return fail_io("cannot write");
    if (count <= 0) break;
    sent += static_cast<std::size_t>(count);
  }
  output_.erase(0, sent);
  awaits_answer_ |= sent > 0;
  if (ngx_handle_write_event(connection_->write, 0) != NGX_OK) fail("cannot wait to write");
}

void Stream::read() {
  std::array<u_char, 16384> buffer;
  // Events are edge-triggered, so the socket must be drained.
  do {
    errno = 0;
    const ssize_t count = connection_->recv(connection_, buffer.data(), buffer.size());
    if (count == NGX_AGAIN) break;
    if (count <= 0) return fail_io("the server closed the connection");
    awaits_answer_ = false;
    if (!output_.empty()) flush_soon_.post();
    on_bytes(view({static_cast<std::size_t>(count), buffer.data()}));
    if (connection_ == nullptr) return;
  } while (connection_->read->ready != 0);
  if (ngx_handle_read_event(connection_->read, 0) != NGX_OK) fail("cannot wait to read");
}

void Stream::fail_io(std::string_view what) {
  const char* reason = tls_alert_;
  if (reason == nullptr && errno != 0 && errno != EAGAIN) reason = std::strerror(errno);
  fail(reason == nullptr ? std::string(what) : std::string(what) + ": " + reason);
}

void Stream::close() noexcept {
  lookup_.cancel();
  flush_soon_.cancel();
  if (connection_ != nullptr) {
    if (connection_->ssl != nullptr) {
      connection_->ssl->no_wait_shutdown = 1;
      connection_->ssl->no_send_shutdown = 1;
      ngx_ssl_shutdown(connection_);
    }
    ngx_close_connection(std::exchange(connection_, nullptr));
  }
  if (pool_ != nullptr) ngx_destroy_pool(std::exchange(pool_, nullptr));
  established_ = false;
  awaits_answer_ = false;
  output_.clear();
  tls_alert_ = nullptr;
}

}  // namespace edgelink
