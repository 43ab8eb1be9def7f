#include "common/code.hpp"

#include <algorithm>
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

// The punctuation after '~' is here because other systems allow it, and their codes are imported.
constexpr auto kCodeBytes =
    byte_set("ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789_-.~&'+!$()*,;:@");

// What a sentence or an app puts after a link. No code ends in one of these bytes. A code may end
// in one of the wide characters, which are invisible or punctuation, so it is tried with them
// first.
constexpr auto kPastedBytes = byte_set("/.,;:!) \t\r\n\"']>}*|`\\");
constexpr auto kPastedWideCharacters = std::to_array<std::string_view>(
    {"\u00A0",
     "\u200B",
     "\u200C",
     "\u200D",
     "\u200E",
     "\u200F",
     "\u202F",
     "\u2060",
     "\u3000",
     "\uFEFF",
     "\xE2\x80\xAC",
     "\xE2\x81\xA9",  // NOLINT(misc-misleading-bidirectional): ends of bidi runs
     "…",
     "”",
     "’",
     "“",
     "»",
     "。",
     "，",
     "、",
     "）",
     "」",
     "』",
     "】",
     "！",
     "？",
     "；",
     "："});

const char* segment_fault(std::string_view segment) {
  if (segment.empty()) return "has an empty segment (a leading, doubled or trailing '/')";
  if (segment == "." || segment == "..") return "has a '.' or '..' segment";
  return nullptr;
}

bool ends_in_pasted_byte(std::string_view path) {
  return !path.empty() && kPastedBytes[static_cast<unsigned char>(path.back())];
}

std::string_view without_pasted_bytes(std::string_view path) {
  while (ends_in_pasted_byte(path)) {
    path.remove_suffix(1);
  }
  return path;
}

std::string_view without_pasted_characters(std::string_view path) {
  for (;;) {
    path = without_pasted_bytes(path);
    const auto* ending = std::ranges::find_if(
        kPastedWideCharacters, [&](std::string_view wide) { return path.ends_with(wide); });
    if (ending == kPastedWideCharacters.end()) return path;
    path.remove_suffix(ending->size());
  }
}

// Some apps escape a query's '?', and some append "&name=value" to a link that has no query.
std::string_view without_query(std::string_view path) {
  const std::size_t mark = path.find_first_of("?#=");
  return path.substr(0, mark != path.npos && path[mark] == '=' ? path.rfind('&', mark) : mark);
}

std::optional<RequestedCode> trimmed_code(std::string_view path,
                                          std::string_view (*trim)(std::string_view)) {
  path = trim(path);
  const bool preview = path.ends_with('+');
  if (preview) path = trim(path.substr(0, path.size() - 1));
  if (!is_code(path)) return std::nullopt;
  return RequestedCode{path, preview};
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
      return "has a character other than letters, digits and _ - . ~ / & ' + ! $ ( ) * , ; : @";
    } else {
      const std::size_t length = utf8_sequence_length(code.substr(i));
      if (length == 0) return "is not valid UTF-8";
      i += length;
    }
  }
  if (const char* fault = segment_fault(code.substr(segment_start))) return fault;
  if (code.back() == '.') return "ends in '.'";
  if (code.back() == '+') return "ends in '+', which asks for a preview";
  return ends_in_pasted_byte(code) ? "ends in punctuation that a sentence may add" : nullptr;
}

std::optional<RequestedCode> code_in_path(std::string_view path) noexcept {
  if (is_code(path)) return RequestedCode{path};
  path = without_query(path);
  const std::optional<RequestedCode> found = trimmed_code(path, without_pasted_bytes);
  return found ? found : shorter_code(path);
}

std::optional<RequestedCode> shorter_code(std::string_view missed) noexcept {
  // "q&a。" is more likely the code "q&a" than "q", so the '&' is cut only if nothing else can be.
  for (const std::string_view path : {missed, missed.substr(0, missed.find('&'))}) {
    const auto found = trimmed_code(path, without_pasted_characters);
    if (found && found->code != missed) return found;
  }
  return std::nullopt;
}

PathCodes codes_in_path(std::string_view path, bool with_previews) noexcept {
  PathCodes found;
  std::size_t shortest = path.size();
  for (auto whole = code_in_path(path); whole && (with_previews || !whole->preview);) {
    found.codes[found.size++] = *whole;
    shortest = whole->code.size();
    // Every forwarded path and every 404 comes here, and few have anything to trim.
    const std::string_view code = whole->code;
    const bool may_trim = code.find('&') != code.npos || (code.back() & 0x80) != 0;
    whole = found.size == 1 && may_trim ? shorter_code(code) : std::nullopt;
  }
  std::array<std::size_t, kMaxForwardingSegments> ends{};
  for (std::size_t i = 0, end = 0; i < ends.size() && end < shortest; ++i) {
    ends[i] = end = path.find('/', end + 1);
  }
  std::ranges::reverse(ends);
  for (const std::size_t end : ends) {
    const std::string_view prefix = path.substr(0, end);
    if (end < shortest && is_code(prefix)) found.codes[found.size++] = {prefix, false, true};
  }
  return found;
}

}  // namespace edgelink
