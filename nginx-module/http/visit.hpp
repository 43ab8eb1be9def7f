#pragma once

#include <cstdint>

#include "nginx-module/http/link_request.hpp"
#include "nginx-module/http/worker.hpp"

namespace edgelink {

// Counts a request that is being redirected, if it is a click.
void count_click(const LinkRequest& request, Worker& worker, std::int64_t now_ms) noexcept;

}  // namespace edgelink
