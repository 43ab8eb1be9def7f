#pragma once

#include <string_view>

#include "nginx-module/backends/nginx.hpp"

// Small steps in building a response. They throw std::bad_alloc.
namespace edgelink {

// Name and value must outlive the request.
inline ngx_table_elt_t* add_header(ngx_http_request_t* r, std::string_view name,
                                   std::string_view value) {
  auto* header = static_cast<ngx_table_elt_t*>(ngx_list_push(&r->headers_out.headers));
  if (header == nullptr) throw std::bad_alloc();
  *header = {.hash = 1, .key = borrowed(name), .value = borrowed(value)};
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

}  // namespace edgelink
