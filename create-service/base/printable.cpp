#include "create-service/base/printable.hpp"

#include <fmt/format.h>

#include "common/utf8.hpp"

namespace edgelink {

std::string printable(std::string_view text) {
  std::string shown;
  while (!text.empty()) {
    const auto lead = static_cast<unsigned char>(text[0]);
    std::size_t length = utf8_sequence_length(text);
    const bool is_c1 = length == 2 && lead == 0xC2 && static_cast<unsigned char>(text[1]) < 0xA0;
    if (length == 0 || lead < 0x20 || lead == 0x7F || is_c1) {
      shown += fmt::format("\\x{:02x}", lead);
      length = 1;
    } else {
      shown += text.substr(0, length);
    }
    text.remove_prefix(length);
  }
  return shown;
}

}  // namespace edgelink
