#pragma once

#include <cstddef>
#include <cstdint>
#include <cstdio>
#include <cstdlib>
#include <string_view>

namespace edgelink::test {

inline std::string_view as_text(const std::uint8_t* data, std::size_t size) {
  return {reinterpret_cast<const char*>(data), size};
}

// libFuzzer keeps the input that breaks a property.
inline void require(bool holds, const char* property) {
  if (holds) return;
  std::fprintf(stderr, "This should hold, but does not: %s\n", property);
  std::abort();
}

}  // namespace edgelink::test
