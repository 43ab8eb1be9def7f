#pragma once

#include <cstdint>

#include "nginx-module/http/link_request.hpp"
#include "nginx-module/http/worker.hpp"

namespace edgelink {

inline std::string_view value_of(const ngx_table_elt_t* header) noexcept {
  return header != nullptr ? view(header->value) : std::string_view();
}

// Where the location has no named_country_header(), any CDN's will do.
bool is_country_header(std::string_view name, std::string_view named) noexcept;

// The client's address, as realip left it. Empty for a client on a Unix socket.
std::string_view address_bytes(const ngx_http_request_t* r) noexcept;

// Counts a request that is being redirected, if it is a click.
void count_click(const LinkRequest& request, Worker& worker, std::int64_t now_ms) noexcept;

}  // namespace edgelink
