#pragma once

#include <memory>

#include "tools/import/formats/table_layout.hpp"

namespace edgelink {

// The rows of any CSV file, without its title rows, comments and headers.
std::unique_ptr<RowSource> table_rows(TextLines& lines, TableLayout layout, Warnings& warnings);

void warn_of_unused(const Columns& columns, Warnings& warnings);

}  // namespace edgelink
