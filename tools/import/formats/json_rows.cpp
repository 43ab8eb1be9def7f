#include "tools/import/formats/json_rows.hpp"

#include <optional>
#include <utility>

#include "common/text.hpp"
#include "create-service/base/json.hpp"
#include "tools/import/formats/table_rows.hpp"

namespace edgelink {
namespace {

bool is_blank_or_comment(std::string_view line) {
  return line.empty() || line.starts_with('#') || line.starts_with("//");
}

class JsonRows final : public RowSource {
 public:
  JsonRows(TextLines& lines, ColumnChoices choices, Warnings& warnings)
      : lines_(lines), choices_(std::move(choices)), warnings_(warnings) {}

  bool next(SourceRow& row) override {
    TextLine line;
    do {
      if (!lines_.next(line)) return false;
    } while (is_blank_or_comment(trimmed(line.text)));
    row = {.line = line.number, .text = line.text};
    try {
      if (line.too_long) throw InputError(kRowTooLong);
      fill(parse_json(line.text), row);
    } catch (const std::runtime_error& error) {
      row.fault = error.what();
      // parse_json() speaks of a request's body.
      if (row.fault.starts_with("body ")) row.fault.replace(0, 4, "the line");
    }
    return true;
  }

 private:
  void fill(const Json& object, SourceRow& row) {
    if (!object.is_object()) throw InputError("the line is not a JSON object");
    Cells names;
    std::vector<const Json*> values;
    for (const auto& member : object.items()) {
      names.push_back(member.key());
      values.push_back(&member.value());
      if (!member.value().is_object()) continue;
      for (const auto& inner : member.value().items()) {
        names.push_back(member.key() + '.' + inner.key());
        values.push_back(&inner.value());
      }
    }
    if (!columns_ || columns_->names() != names) {
      columns_.emplace(std::move(names), choices_);
      if (columns_->suffice()) warn_of_unused(*columns_, warnings_);
    }
    if (!columns_->ambiguity().empty()) throw InputError(columns_->ambiguity());
    if (!columns_->suffice()) throw InputError("the object needs a code and a url");
    const auto code = columns_->position(Field::kCode);
    if (code && values[*code]->is_number_float()) throw InputError("code must be a JSON string");
    Cells cells;
    for (const Json* value : values) {
      cells.push_back(value->is_string() ? value->get<std::string>()
                      : value->is_null() ? ""
                                         : json_text(*value));
    }
    columns_->fill(cells, row);
  }

  TextLines& lines_;
  ColumnChoices choices_;
  Warnings& warnings_;
  std::optional<Columns> columns_;
};

}  // namespace

bool looks_like_json(const std::vector<TextLine>& sample) {
  const std::string_view first = trimmed(sample.front().text);
  const bool is_document = first == "{" || first == "[" || first.starts_with("[{") ||
                           (first.starts_with('{') && sample.front().too_long);
  if (is_document) {
    throw InputError(
        "the file is one JSON document, but import reads one object to a line. Convert it, as in: "
        "jq -c '.[]' FILE | edgelink import -");
  }
  for (const TextLine& line : sample) {
    const std::string_view text = trimmed(line.text);
    if (!is_blank_or_comment(text) && !text.starts_with("```")) return text.starts_with('{');
  }
  return false;
}

std::unique_ptr<RowSource> json_rows(TextLines& lines, ColumnChoices choices, Warnings& warnings) {
  return std::make_unique<JsonRows>(lines, std::move(choices), warnings);
}

}  // namespace edgelink
