#pragma once

#include <cstdint>

#include "nginx-module/http/link_request.hpp"
#include "nginx-module/http/rules.hpp"
#include "nginx-module/http/worker.hpp"

namespace edgelink {

// Counts a request that is being redirected, if it is a click.
void count_click(const LinkRequest& request, Worker& worker, std::int64_t now_ms) noexcept;

// Who is asking, for a link that has rules.
Visitor visitor_of(const LinkRequest& request, Worker& worker) noexcept;

}  // namespace edgelink
