#pragma once

#include <cstdint>

#include "nginx-module/http/link_request.hpp"
#include "nginx-module/http/rules.hpp"
#include "nginx-module/http/worker.hpp"

namespace edgelink {

// The client's address, as realip left it. Empty for a client on a Unix socket.
std::string_view address_bytes(const ngx_http_request_t* r) noexcept;

// Counts a request that is being redirected, if it is a click.
void count_click(const LinkRequest& request, Worker& worker, std::int64_t now_ms) noexcept;

// Who is asking, as far as a link's rules want to know.
Visitor visitor_of(const LinkRequest& request, const Inputs& inputs, Worker& worker) noexcept;

}  // namespace edgelink
