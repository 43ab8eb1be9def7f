#pragma once

#include "tools/import/text/cells.hpp"
#include "tools/import/text/text_lines.hpp"

namespace edgelink {

// Splits the record that starts with `line` into cells, and returns why it is malformed, or
// nullptr. A quoted cell may go on in later lines, which are added to `line`. A quote that is never
// closed costs only its own line: reading goes on with the next one.
const char* read_csv_record(TextLines& lines, char separator, Line& line, Cells& cells);

// The cells of one line, even a malformed one.
Cells split_csv_line(std::string_view line, char separator);

}  // namespace edgelink
