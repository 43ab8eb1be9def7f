#pragma once

#include <string_view>

#include "nginx-module/backends/nginx.hpp"

// Small steps in building and sending a response. They throw std::bad_alloc.
namespace edgelink {

// What `handler` returns to NGINX. If it throws, the connection is closed, since the response may
// already have some headers that let caches keep it.
template <typename Handler>
ngx_int_t run_handler(const ngx_http_request_t* r, Handler handler) noexcept {
  ngx_int_t status = NGX_ERROR;
  guarded(r->connection->log, [&] { status = handler(); });
  return status;
}

// NGINX sends a header unless its `hash` is 0, and no real name has a hash this small. So the
// module puts these marks there, to tell its own headers from an application's after error_page.
enum HeaderMark : ngx_uint_t { kUnmarked = 1, kLifetime, kCdnLifetime, kNoStore, kTags, kDetail };

// Name and value must outlive the request.
inline ngx_table_elt_t* add_header(ngx_http_request_t* r, std::string_view name,
                                   std::string_view value, HeaderMark mark = kUnmarked) {
  auto* header = static_cast<ngx_table_elt_t*>(ngx_list_push(&r->headers_out.headers));
  if (header == nullptr) throw std::bad_alloc();
  *header = {.hash = mark, .key = borrowed(name), .value = borrowed(value)};
  return header;
}

template <typename Visitor>
void for_each_header(ngx_list_t& headers, Visitor visit) {
  for (ngx_list_part_t* part = &headers.part; part != nullptr; part = part->next) {
    for (ngx_uint_t i = 0; i < part->nelts; ++i) {
      visit(static_cast<ngx_table_elt_t*>(part->elts)[i]);
    }
  }
}

// Type and body must outlive the request.
inline ngx_int_t send_body(ngx_http_request_t* r, unsigned status, std::string_view type,
                           std::string_view body) {
  ngx_str_t content_type = borrowed(type);
  ngx_http_complex_value_t content{.value = borrowed(body)};
  return ngx_http_send_response(r, status, &content_type, &content);
}

// NGINX writes even one buffer with writev(), which takes a longer way through the kernel than
// send().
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
