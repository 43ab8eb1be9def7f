#pragma once

#include <cstddef>
#include <optional>
#include <string_view>

namespace edgelink {

inline constexpr std::size_t kMaxCodeBytes = 128;

// The one code grammar. Returns why `code` is not a code ("is empty"), or nullptr if it is one.
const char* code_fault(std::string_view code) noexcept;

inline bool is_code(std::string_view code) noexcept {
  return code_fault(code) == nullptr;
}

struct RequestedCode {
  std::string_view code;
  bool preview = false;
};

// Finds the code in a percent-decoded path without its location prefix, trimming what pasting adds.
std::optional<RequestedCode> code_in_path(std::string_view path) noexcept;

}  // namespace edgelink
