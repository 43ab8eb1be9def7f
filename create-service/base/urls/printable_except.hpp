#pragma once

#include <array>
#include <string_view>

namespace edgelink {

// The printable ASCII bytes, 0x21 to 0x7E, less some.
class PrintableExcept {
 public:
  constexpr explicit PrintableExcept(std::string_view excluded) {
    for (unsigned byte = 0x21; byte <= 0x7E; ++byte) {
      members_[byte] = excluded.find(static_cast<char>(byte)) == std::string_view::npos;
    }
  }

  constexpr bool has(char byte) const { return members_[static_cast<unsigned char>(byte)]; }

  // The length of the run of members that `text` starts with.
  constexpr std::size_t span(std::string_view text) const {
    std::size_t length = 0;
    while (length < text.size() && has(text[length])) {
      ++length;
    }
    return length;
  }

 private:
  std::array<bool, 256> members_{};
};

}  // namespace edgelink
