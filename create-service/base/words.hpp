#pragma once

#include <string>
#include <string_view>

namespace edgelink {

constexpr bool is_ascii_digit(char c) {
  return c >= '0' && c <= '9';
}

constexpr bool is_ascii_letter(char c) {
  return (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z');
}

bool is_ascii(std::string_view text);

// Whether `word` is among the space-separated `words`.
bool is_one_of(std::string_view word, std::string_view words);

// Whether any of the space-separated `words` is a part of `text`.
bool mentions(std::string_view text, std::string_view words);

// From 1, for an English month's name in lower case or its first three or more letters; else 0.
int month_named(std::string_view word);

// In any script.
std::string lower_case(std::string_view text);

}  // namespace edgelink
