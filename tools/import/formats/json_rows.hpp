#pragma once

#include <memory>
#include <optional>
#include <vector>

#include "create-service/base/json_fwd.hpp"
#include "tools/import/formats/columns.hpp"

namespace edgelink {

// Throws InputError for JSON that is not one object to a line.
bool looks_like_json(const std::vector<TextLine>& sample);

// Reads objects whose members are found like columns; meta.validUntil counts as one name.
class JsonRowReader {
 public:
  JsonRowReader(ColumnChoices choices, Warnings& warnings);

  // Sets the row's fields, or its fault.
  void fill(Json object, SourceRow& row);

 private:
  void use_columns(Cells names);

  ColumnChoices choices_;
  Warnings& warnings_;
  std::optional<Columns> columns_;
  bool merges_queries_ = false;
};

// One object to a line.
std::unique_ptr<RowSource> json_rows(TextLines& lines, ColumnChoices choices, Warnings& warnings);

}  // namespace edgelink
