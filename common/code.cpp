#include "common/code.hpp"

#include <array>

#include "common/utf8.hpp"

namespace edgelink {
namespace {

constexpr std::array<bool, 256> byte_set(std::string_view members) {
  std::array<bool, 256> set{};
  for (const char member : members) {
    set[static_cast<unsigned char>(member)] = true;
  }
  return set;
}

constexpr auto kCodeBytes =
    byte_set("ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789_-.~");
constexpr auto kPastedBytes = byte_set("/.,;:!)");

const char* segment_fault(std::string_view segment) {
  if (segment.empty()) return "has an empty segment (a leading, doubled or trailing '/')";
  if (segment == "." || segment == "..") return "has a '.' or '..' segment";
  return nullptr;
}

std::string_view without_pasted_suffix(std::string_view path) {
  while (!path.empty() && kPastedBytes[static_cast<unsigned char>(path.back())]) {
    path.remove_suffix(1);
  }
  return path;
}

}  // namespace

const char* code_fault(std::string_view code) noexcept {
  if (code.empty()) return "is empty";
  if (code.size() > kMaxCodeBytes) return "is longer than 128 bytes";
  std::size_t segment_start = 0;
  for (std::size_t i = 0; i < code.size();) {
    const auto byte = static_cast<unsigned char>(code[i]);
    if (kCodeBytes[byte]) {
      ++i;
    } else if (byte == '/') {
      if (const char* fault = segment_fault(code.substr(segment_start, i - segment_start))) {
        return fault;
      }
      segment_start = ++i;
    } else if (byte < 0x80) {
      return "has a character other than letters, digits and _ - . ~ /";
    } else {
      const std::size_t length = utf8_sequence_length(code.substr(i));
      if (length == 0) return "is not valid UTF-8";
      i += length;
    }
  }
  if (const char* fault = segment_fault(code.substr(segment_start))) return fault;
  return code.back() == '.' ? "ends in '.'" : nullptr;
}

std::optional<RequestedCode> code_in_path(std::string_view path) noexcept {
  path = without_pasted_suffix(path);
  const bool preview = path.ends_with('+');
  if (preview) path = without_pasted_suffix(path.substr(0, path.size() - 1));
  if (!is_code(path)) return std::nullopt;
  return RequestedCode{path, preview};
}

}  // namespace edgelink
