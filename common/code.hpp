#pragma once

#include <cstddef>
#include <optional>
#include <string_view>

namespace edgelink {

inline constexpr std::size_t kMaxCodeBytes = 128;
// Other systems allow these in a code, so an imported one may have them. A new alias may not.
inline constexpr std::string_view kImportOnlyCodeBytes = "&'+!$()*,;:@";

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

// Pasting also adds what a code may end in, such as "。" or "&nbsp". If `missed` names no link,
// this is the shorter code to try next. There is none if nothing can be trimmed.
std::optional<RequestedCode> shorter_code(std::string_view missed) noexcept;

}  // namespace edgelink
