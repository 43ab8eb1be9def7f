#pragma once

#include "create-service/base/settings.hpp"
#include "tools/wiring/service.hpp"

namespace edgelink {

inline Settings parse_settings(std::string_view toml) {
  return parse_settings(all_settings(), toml, "settings");
}

}  // namespace edgelink
