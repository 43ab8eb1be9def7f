#pragma once

#include <initializer_list>
#include <string>
#include <string_view>
#include <utility>

namespace edgelink {

// Appends RFC 4180 rows to a string. A cell that a spreadsheet would run as a formula gets a
// leading apostrophe, and so does one that already starts with one, so that it can be undone.
class CsvWriter {
 public:
  explicit CsvWriter(std::string& output) : output_(output) {}

  CsvWriter& cell(std::string_view text);
  // Also guards text that a spreadsheet would turn into a number or a date, such as 007 or 1e5.
  CsvWriter& text_cell(std::string_view text);
  void empty_cell() {
    if (std::exchange(row_started_, true)) output_ += ',';
  }
  void end_row();
  void row(std::initializer_list<std::string_view> cells);

 private:
  CsvWriter& append(std::string_view text, bool guarded);

  std::string& output_;
  bool row_started_ = false;
};

// Whether a spreadsheet would take the cell for a formula.
bool looks_like_formula(std::string_view cell);

}  // namespace edgelink
