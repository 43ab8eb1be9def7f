#pragma once

#include <algorithm>
#include <string>
#include <string_view>
#include <vector>

#include "tools/import/formats/format.hpp"

namespace edgelink::test {

// Hands out its text a few bytes at a time, as a pipe may.
class TextSource final : public ByteSource {
 public:
  explicit TextSource(std::string_view text, std::size_t piece = 4096)
      : rest_(text), piece_(piece) {}

  std::size_t read(std::span<char> buffer) override {
    const std::size_t size = rest_.copy(buffer.data(), std::min(buffer.size(), piece_));
    rest_.remove_prefix(size);
    return size;
  }

 private:
  std::string_view rest_;
  std::size_t piece_;
};

struct ReadText {
  Format format = Format::kCsv;
  std::vector<SourceRow> rows;
  std::vector<std::string> warnings;

  // Each row as its fields with '|' after each, or as "line N: fault".
  std::vector<std::string> summary() const {
    std::vector<std::string> lines;
    for (const SourceRow& row : rows) {
      std::string& line = lines.emplace_back();
      for (const std::string& field : row.fields) {
        if (!field.empty()) line += field + '|';
      }
      if (!row.fault.empty()) line = "line " + std::to_string(row.line) + ": " + row.fault;
    }
    return lines;
  }
};

inline ReadText read_text(std::string_view text, const FormatChoices& choices = {},
                          const std::string& encoding = {}, std::size_t piece = 4096) {
  TextSource source(text, piece);
  Warnings warnings;
  TextLines lines(source, encoding);
  const OpenedRows opened = open_rows(lines, choices, warnings);
  ReadText read{.format = opened.format};
  for (SourceRow row; opened.next(row);) {
    read.rows.push_back(row);
  }
  read.warnings = warnings.said;
  return read;
}

}  // namespace edgelink::test
