#pragma once

#include <string>

#include "create-service/base/http_client.hpp"

namespace edgelink {

// Throws a UsageError unless `edge` is a scheme, a host and perhaps a port.
void check_edge_url(const std::string& edge);

// What a visitor would ask the link's own domain, asked of one edge. HEAD is no click.
OutgoingRequest head_request(const std::string& edge, const std::string& short_url);

}  // namespace edgelink
