#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "create-service/base/words.hpp"

// Values as people, spreadsheets and database tools spell them.
namespace edgelink {

using Cells = std::vector<std::string>;

// Without surrounding white space, no-break and zero-width spaces included.
std::string_view trimmed_cell(std::string_view cell);

// Trimmed, and without what protects text in a spreadsheet: '007 and ="007" are both 007.
std::string_view unguarded_cell(std::string_view cell);

// Trimmed, for a value in which words such as "none" are text. Only NULL and \N are empty, and an
// apostrophe goes only if it guards a formula.
std::string_view free_text_cell(std::string_view cell);

// Empty, or NULL, \N, n/a, none, never or a dash.
bool means_nothing(std::string_view cell);

// Whether the text starts with http:// or https://.
bool looks_like_url(std::string_view cell);

// "example.com/x", with or without a scheme. A code such as "v1.2/x" is not one.
bool starts_with_host(std::string_view cell);

// true, yes, 1 and the like. A cell that means nothing is false.
std::optional<bool> parse_flag(std::string_view cell);

// A whole number up to 10^15: 1234, 1,234, 1.234, 1 234, 1234.0 or 1.234E+03.
std::optional<std::int64_t> parse_count(std::string_view cell);

// Items between pipes or else between any of `separators`, or a JSON array; no item twice.
std::vector<std::string> parse_list(std::string_view cell, std::string_view separators);

// A title or tag: trimmed, in NFC, with plain spaces and LF line breaks.
std::string tidy_text(std::string_view cell);

// With the characters that "&amp;", "&#8211;" and "&#x27;" stand for. Any other '&' stays.
std::string without_html_entities(std::string_view text);

// Whether NFC would change the text, as it would text from a macOS file name.
bool has_separate_accents(std::string_view text);

// In quotes and cut short, for a message.
std::string quoted_cell(std::string_view cell);

}  // namespace edgelink
