#pragma once

#include <charconv>
#include <optional>
#include <string>
#include <string_view>

namespace edgelink {

// The number that the whole of `text` spells, if it fits T.
template <typename T>
std::optional<T> parse_number(std::string_view text, int base = 10) noexcept {
  T value{};
  const auto [end, error] = std::from_chars(text.begin(), text.end(), value, base);
  if (error != std::errc{} || end != text.end()) return std::nullopt;
  return value;
}

// Removes and returns what `text` has before `separator` (all of it if there is none), and removes
// the separator too.
constexpr std::string_view take_until(std::string_view& text, char separator) noexcept {
  const std::size_t end = text.find(separator);
  const std::string_view head = text.substr(0, end);
  text.remove_prefix(end == std::string_view::npos ? text.size() : end + 1);
  return head;
}

constexpr std::string_view trimmed(std::string_view text,
                                   std::string_view blanks = " \t\r\n") noexcept {
  const std::size_t first = text.find_first_not_of(blanks);
  if (first == std::string_view::npos) return {};
  return text.substr(first, text.find_last_not_of(blanks) - first + 1);
}

// Removes and returns the first word, and removes the white space around it.
constexpr std::string_view take_word(std::string_view& text) noexcept {
  text = trimmed(text);
  const std::string_view word = text.substr(0, text.find_first_of(" \t"));
  text = trimmed(text.substr(word.size()));
  return word;
}

constexpr char ascii_lower(char c) noexcept {
  return c >= 'A' && c <= 'Z' ? static_cast<char>(c - 'A' + 'a') : c;
}

std::string ascii_lower(std::string_view text);

// A '%' that starts no escape stays as it is, and so does '+'.
std::string percent_decoded(std::string_view text);

// Escapes everything but letters, digits, "-._~" and `also_kept`.
std::string percent_encoded(std::string_view text, std::string_view also_kept = {});

std::string to_hex(std::string_view bytes);

// Safe as an element's text and inside a quoted attribute.
std::string html_escaped(std::string_view text);

// A file's contents without surrounding white space. Throws std::invalid_argument if it cannot be
// read, is empty or is over 64 KiB.
std::string read_secret_file(const std::string& path);

}  // namespace edgelink
