#pragma once

#include <cstdint>

#include "nginx-module/http/link_request.hpp"

// Sends an answer, with its headers for caches. Each function returns what a content handler would.
namespace edgelink {

ngx_int_t reply(const LinkRequest& request, const Outcome& outcome) noexcept;
ngx_int_t reply_over_budget(const LinkRequest& request, std::int64_t wait_ms) noexcept;
ngx_int_t reply_unknown_host(const LinkRequest& request) noexcept;
ngx_int_t reply_wrong_method(const LinkRequest& request) noexcept;

}  // namespace edgelink
