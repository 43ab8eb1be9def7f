#pragma once

#include <memory>
#include <vector>

#include "tools/import/formats/columns.hpp"

namespace edgelink {

// Throws InputError for JSON that is not one object to a line.
bool looks_like_json(const std::vector<TextLine>& sample);

// One object to a line. Members are found like columns; meta.validUntil counts as one name.
std::unique_ptr<RowSource> json_rows(TextLines& lines, ColumnChoices choices, Warnings& warnings);

}  // namespace edgelink
