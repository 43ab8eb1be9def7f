#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "tools/import/formats/format.hpp"

namespace edgelink {

inline constexpr std::size_t kMaxColumns = 500;

struct TableLayout {
  char separator = ',';
  Columns columns;
  std::uint64_t header_line = 0;  // 0 if there is no header
  std::optional<Format> format;   // if the layout alone shows it
};

// Each looks at a file's first lines. The first throws InputError for a header that is ambiguous.
std::optional<TableLayout> layout_with_header(const std::vector<TextLine>& sample,
                                              const FormatChoices& choices);
std::optional<TableLayout> layout_without_header(const std::vector<TextLine>& sample,
                                                 const FormatChoices& choices);
std::string why_no_layout(const std::vector<TextLine>& sample, const FormatChoices& choices);

// Whether the text starts with http:// or https://.
bool looks_like_url(std::string_view cell);

// "example.com/x", with or without a scheme. A code such as "v1.2/x" is not one.
bool starts_with_host(std::string_view cell);

}  // namespace edgelink
