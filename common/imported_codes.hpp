#pragma once

#include <cstddef>
#include <string_view>

// An `import` change in the log lists its new links: `domain` is theirs, and `code` has their codes
// with spaces between. An empty `code` stands for any number of links, as after a user's own SQL.
namespace edgelink {

inline constexpr char kCodeSeparator = ' ';
// A batch is split over several changes, so that the size of a poll's reply stays bounded.
inline constexpr std::size_t kMaxCodeListBytes = 1000;

constexpr bool lists_its_codes(std::string_view import_code) noexcept {
  return !import_code.empty();
}

}  // namespace edgelink
