#pragma once

#include <cstdint>
#include <memory>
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

// Splits lines into records with libcsv, and skips those that are blank. A quote that is never
// closed costs only its own line: reading goes on with the next one.
class CsvReader {
 public:
  CsvReader(TextLines& lines, char separator);
  ~CsvReader();

  bool next(CsvRecord& record);

 private:
  void read_record(TextLine first, CsvRecord& record);

  TextLines& lines_;
  char separator_;
  std::unique_ptr<class CsvParser> parser_;
};

// The cells of one line, even a malformed one.
Cells split_csv_line(std::string_view line, char separator);

}  // namespace edgelink
