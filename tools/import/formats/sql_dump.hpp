#pragma once

#include <memory>
#include <string_view>

#include "tools/import/formats/columns.hpp"

namespace edgelink {

// `start` is a file's first bytes.
bool looks_like_sql(std::string_view start);

// The rows of YOURLS's table of links, in a file from mysqldump, phpMyAdmin or Adminer. Other
// tables are skipped. Nothing in the file is executed.
std::unique_ptr<RowSource> sql_dump_rows(TextLines& input, ColumnChoices choices,
                                         Warnings& warnings);

}  // namespace edgelink
