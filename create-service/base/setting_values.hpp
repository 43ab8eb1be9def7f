#pragma once

#include <string>
#include <string_view>

#include "create-service/base/settings.hpp"

namespace edgelink {

// Whether `text` is a value of the setting, or an item if the setting is a list.
bool accepts(const Setting& setting, std::string_view text);

// What it accepts, for messages and the reference: "an integer from 1 to 64".
std::string accepted_values(const Setting& setting);

}  // namespace edgelink
