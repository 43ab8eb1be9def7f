#pragma once

#include <string_view>

#include "nginx-module/backends/nginx.hpp"

// The pages that the module draws itself. Each function returns what a content handler would, and
// throws std::bad_alloc.
namespace edgelink {

ngx_int_t send_preview_page(ngx_http_request_t* r, std::string_view target);

// Leaves the answer to the location's error_page, if it has one for this status.
ngx_int_t send_error_page(ngx_http_request_t* r, unsigned status);

}  // namespace edgelink
