#pragma once

#include <functional>
#include <string>

#include "create-service/base/http_client.hpp"

namespace edgelink {

// Throws a UsageError unless `edge` is a scheme, a host and perhaps a port.
void check_edge_url(const std::string& edge);

// What a visitor would ask the link's own domain, asked of one edge. HEAD is no click.
OutgoingRequest head_request(const std::string& edge, const std::string& short_url);

// Shares the items from 0 to `count` among that many threads, numbered from 0, and waits for them.
// A thread that throws takes no more items, and the exception comes out here.
void share_among_threads(std::size_t threads, std::size_t count,
                         const std::function<void(std::size_t thread, std::size_t item)>& work);

}  // namespace edgelink
