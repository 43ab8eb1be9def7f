#pragma once

#include <string>
#include <string_view>

namespace edgelink {

// The target with a visitor's query between its own query and its fragment, where that cannot touch
// the host. With `replace`, a parameter that both have takes the visitor's values, in its own
// place. A query that would make the result too long is left off.
std::string with_query(std::string_view target, std::string_view query, bool replace);

}  // namespace edgelink
