#pragma once

#include <array>
#include <cstddef>
#include <optional>
#include <string_view>

namespace edgelink {

inline constexpr std::size_t kMaxCodeBytes = 128;
// A link with forward_path has a code of at most this many segments, as no more are tried.
inline constexpr std::size_t kMaxForwardingSegments = 3;

// The one code grammar. Returns why `code` is not a code ("is empty"), or nullptr if it is one.
const char* code_fault(std::string_view code) noexcept;

inline bool is_code(std::string_view code) noexcept {
  return code_fault(code) == nullptr;
}

struct RequestedCode {
  std::string_view code;
  bool preview = false;
  bool must_forward = false;  // it is a prefix of the path, so only a link with forward_path counts
};

// Finds the code in a percent-decoded path without its location prefix, trimming what pasting adds.
std::optional<RequestedCode> code_in_path(std::string_view path) noexcept;

// Pasting also adds what a code may end in, such as "。" or "&nbsp". If `missed` names no link,
// this is the shorter code to try next. There is none if nothing can be trimmed.
std::optional<RequestedCode> shorter_code(std::string_view missed) noexcept;

struct PathCodes {
  static constexpr std::size_t kMost = 2 + kMaxForwardingSegments;

  std::array<RequestedCode, kMost> codes;
  std::size_t size = 0;
};

// Every code that a path may mean, best first: its code_in_path(), the shorter_code() of that, and
// then its prefixes of whole segments, longest first. Each begins where the path does.
PathCodes codes_in_path(std::string_view path, bool with_previews = true) noexcept;

}  // namespace edgelink
