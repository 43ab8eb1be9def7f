#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "tools/import/text/text_lines.hpp"

namespace edgelink {

using Cells = std::vector<std::string>;

struct CsvRecord {
  Cells cells;
  std::uint64_t line = 0;  // where it starts
  std::string text;        // as the file has it
  const char* fault = nullptr;
  bool is_unended = false;
};

// Reads the next record that is not blank, with libcsv. A quote that is never closed costs only its
// own line: reading goes on with the next one.
bool next_csv_record(TextLines& lines, char separator, CsvRecord& record);

// The cells of one line, even a malformed one.
Cells split_csv_line(std::string_view line, char separator);

}  // namespace edgelink
