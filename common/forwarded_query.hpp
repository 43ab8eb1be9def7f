#pragma once

#include <optional>
#include <string>
#include <string_view>

// What a link passes on from the visitor's URL to its target.
namespace edgelink {

// The target with a visitor's query between its own query and its fragment, where that cannot touch
// the host. With `replace`, a parameter that both have takes the visitor's values, in its own
// place. A query that would make the result too long is left off.
std::string with_query(std::string_view target, std::string_view query, bool replace);

// The target with `rest`, which starts with '/' and is still percent-encoded, after its own path.
// A target without a host has no such path, and stays as it is. There is no result if it would be
// too long, or if some server might read a part of `rest` as "..".
std::optional<std::string> with_path(std::string_view target, std::string_view rest);

}  // namespace edgelink
