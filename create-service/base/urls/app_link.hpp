#pragma once

#include <string>
#include <string_view>

namespace edgelink {

// What a URL starts with, before its ':', in lower case. Empty if that is not a scheme.
std::string url_scheme(std::string_view input);

// For a URL whose scheme is not http(s), such as mailto:, tel: or an app's own. Only the app knows
// its grammar, so its bytes stay, apart from those that a header cannot carry. Returns why it
// cannot be a target, or nullptr.
const char* normalise_app_link(std::string_view input, std::string& target);

}  // namespace edgelink
