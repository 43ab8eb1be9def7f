#pragma once

#include <string_view>

#include "common/link_record.hpp"
#include "nginx-module/backends/nginx.hpp"

// The pages that the module draws itself. Each function returns what a content handler would, and
// throws std::bad_alloc.
namespace edgelink {

// `target` is where this visitor would go. The page also lists every target of a link with rules.
ngx_int_t send_preview_page(ngx_http_request_t* r, std::string_view target, const LinkRecord& link);

// Leaves the answer to the location's error_page, if it has one for this status. An old system
// behind `error_page 404 = @old` might redirect a link that has yet to start, so such a link's 404
// is left only to an error_page that keeps the status.
ngx_int_t send_error_page(ngx_http_request_t* r, unsigned status, bool is_before_start);

// The error_page that would take this status, or null.
const ngx_http_err_page_t* error_page_for(const ngx_http_request_t* r, unsigned status) noexcept;

// Whether the location has `error_page 404 = @old`, or the like.
inline bool leaves_404_to_application(const ngx_http_request_t* r) noexcept {
  const ngx_http_err_page_t* page = error_page_for(r, NGX_HTTP_NOT_FOUND);
  return page != nullptr && page->overwrite == 0;
}

}  // namespace edgelink
