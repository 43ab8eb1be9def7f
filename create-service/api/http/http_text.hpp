#pragma once

#include <cstdint>
#include <string>
#include <string_view>

#include "create-service/base/settings.hpp"

namespace edgelink {

struct ListenAddress {
  std::string host;  // a name, or an address without brackets
  std::uint16_t port = 0;
};

// The `listen` setting. Throws BadSetting.
ListenAddress listen_address(const Settings& settings);

std::string_view reason_phrase(int status);

}  // namespace edgelink
