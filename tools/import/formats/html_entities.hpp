#pragma once

#include <string>
#include <string_view>

namespace edgelink {

// With the characters that "&amp;", "&#8211;" and "&#x27;" stand for. Any other '&' stays.
std::string without_html_entities(std::string_view text);

}  // namespace edgelink
