#pragma once

#include <cstdint>
#include <string_view>

namespace edgelink {

// Throws, naming the port and the option that changes it, unless it can be listened on.
void require_free_port(std::uint16_t port, std::string_view option);

std::uint16_t any_free_port();

bool port_is_listening(std::uint16_t port);

}  // namespace edgelink
