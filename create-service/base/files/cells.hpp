#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

// Values as people, spreadsheets and database tools spell them.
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

// Without surrounding white space, no-break and zero-width spaces included.
std::string_view trimmed_cell(std::string_view cell);

// Trimmed, and without what protects text in a spreadsheet: '007 and ="007" are both 007.
std::string_view unguarded_cell(std::string_view cell);

// Empty, or NULL, \N, n/a, none, never or a dash.
bool means_nothing(std::string_view cell);

// true, yes, 1 and the like. A cell that means nothing is false.
std::optional<bool> parse_flag(std::string_view cell);

// A whole number up to 10^15: 1234, 1,234, 1.234, 1 234, 1234.0 or 1.234E+03.
std::optional<std::int64_t> parse_count(std::string_view cell);

// Items between pipes or else between any of `separators`, or a JSON array; no item twice.
std::vector<std::string> parse_list(std::string_view cell, std::string_view separators);

// A title or tag: trimmed, in NFC, with plain spaces and LF line breaks.
std::string tidy_text(std::string_view cell);

// In any script.
std::string lower_case(std::string_view text);

// Whether NFC would change the text, as it would text from a macOS file name.
bool has_separate_accents(std::string_view text);

// In quotes and cut short, for a message.
std::string quoted_cell(std::string_view cell);

}  // namespace edgelink
