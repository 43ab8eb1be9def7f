#pragma once

#include <string>
#include <string_view>

namespace edgelink {

// `text` with its control characters and invalid UTF-8 escaped, so that a terminal only shows it.
std::string printable(std::string_view text);

}  // namespace edgelink
