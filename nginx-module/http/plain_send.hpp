#pragma once

#include "nginx-module/backends/nginx.hpp"

namespace edgelink {

// NGINX writes even one buffer with writev(), which takes a longer way through the kernel than
// send(). docs/internals/performance.md has what this saves.
inline ngx_chain_t* send_lone_buffer(ngx_connection_t* connection, ngx_chain_t* chain,
                                     off_t limit) {
  ngx_buf_t* buffer = chain->buf;
  const ssize_t size = buffer->last - buffer->pos;
  if (chain->next != nullptr || buffer->temporary == 0 || size == 0 ||
      (limit != 0 && size > limit) || connection->write->ready == 0) {
    return ngx_io.send_chain(connection, chain, limit);
  }
  const ssize_t sent = connection->send(connection, buffer->pos, size);
  if (sent == NGX_ERROR) return NGX_CHAIN_ERROR;  // NOLINT(performance-no-int-to-ptr)
  if (sent > 0) buffer->pos += sent;
  return sent == size ? nullptr : chain;
}

// ngx_http_send_header() for an answer that has no body.
inline ngx_int_t send_header_only(ngx_http_request_t* r) {
  ngx_connection_t* connection = r->connection;
  r->header_only = 1;
  if (r->http_version > NGX_HTTP_VERSION_11 || connection->send_chain != ngx_io.send_chain) {
    return ngx_http_send_header(r);
  }
  connection->send_chain = send_lone_buffer;
  const ngx_int_t status = ngx_http_send_header(r);
  connection->send_chain = ngx_io.send_chain;
  return status;
}

}  // namespace edgelink
