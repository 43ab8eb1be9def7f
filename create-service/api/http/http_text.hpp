#pragma once

#include <cstdint>
#include <string>
#include <string_view>

#include "create-service/api/request.hpp"
#include "create-service/base/settings.hpp"

namespace edgelink {

struct ListenAddress {
  std::string host;  // a name, or an address without brackets
  std::uint16_t port = 0;
};

// The `listen` setting. Throws BadSetting.
ListenAddress listen_address(const Settings& settings);

// A request target without the scheme and host that one meant for a proxy starts with.
std::string_view origin_form(std::string_view target);

// Adds a header under its lower-case name, joining a repeated one's values with commas. Throws a
// 431 Problem past 100 names.
void add_request_header(Request& request, std::string_view name, std::string_view value);

// The bytes to send. An answer to HEAD has no body.
std::string response_bytes(const Response& response, bool keep_alive, bool with_body);

}  // namespace edgelink
