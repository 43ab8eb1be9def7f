#include "tools/import/formats/json_rows.hpp"

#include <optional>
#include <utility>

#include "common/text.hpp"
#include "create-service/base/json.hpp"
#include "tools/import/formats/shlink_rules.hpp"
#include "tools/import/formats/table_rows.hpp"

namespace edgelink {
namespace {

bool is_blank_or_comment(std::string_view line) {
  return line.empty() || line.starts_with('#') || line.starts_with("//");
}

class JsonRows final : public RowSource {
 public:
  JsonRows(TextLines& lines, ColumnChoices choices, Warnings& warnings)
      : lines_(lines), reader_(std::move(choices), warnings) {}

  bool next(SourceRow& row) override {
    TextLine line;
    do {
      if (!lines_.next(line)) return false;
    } while (is_blank_or_comment(trimmed(line.text)));
    row = {.line = line.number, .text = line.text};
    try {
      if (line.too_long) throw InputError(kRowTooLong);
      reader_.fill(parse_json(line.text), row);
    } catch (const std::runtime_error& error) {
      row.fault = error.what();
      // parse_json() speaks of a request's body.
      if (row.fault.starts_with("body ")) row.fault.replace(0, 4, "the line");
    }
    return true;
  }

 private:
  TextLines& lines_;
  JsonRowReader reader_;
};

}  // namespace

JsonRowReader::JsonRowReader(ColumnChoices choices, Warnings& warnings)
    : choices_(std::move(choices)), warnings_(warnings) {}

void JsonRowReader::use_columns(Cells names) {
  if (columns_ && columns_->names() == names) return;
  const Columns& columns = columns_.emplace(std::move(names), choices_);
  if (columns.suffice()) warn_of_unused(columns, warnings_);
  merges_queries_ = product_with(columns) == Format::kShlink;
}

void JsonRowReader::fill(Json object, SourceRow& row) {
  if (!object.is_object()) {
    row.fault = "the line is not a JSON object";
    return;
  }
  // Later versions of Shlink 3 give the total under its old name too.
  if (object.contains("visitsSummary")) object.erase("visitsCount");
  const std::string lacking = translate_shlink_rules(object);
  Cells names;
  Cells cells;
  std::vector<bool> is_fraction;
  const auto add = [&](std::string name, const Json& value) {
    names.push_back(std::move(name));
    cells.push_back(value.is_string() ? value.get<std::string>()
                    : value.is_null() ? ""
                                      : json_text(value));
    is_fraction.push_back(value.is_number_float());
  };
  for (const auto& member : object.items()) {
    add(member.key(), member.value());
    if (!member.value().is_object()) continue;
    for (const auto& inner : member.value().items()) {
      add(member.key() + '.' + inner.key(), inner.value());
    }
  }
  use_columns(std::move(names));
  const auto code = columns_->position(Field::kCode);
  if (!columns_->ambiguity().empty()) {
    row.fault = columns_->ambiguity();
  } else if (!columns_->suffice()) {
    row.fault = "the object needs a code and a url";
  } else if (code && is_fraction[*code]) {
    row.fault = "code must be a JSON string";
  } else {
    row.merges_queries = merges_queries_;
    columns_->fill(cells, row);
    if (!lacking.empty() && !row.fault.empty()) row.fault.insert(0, lacking + ", so ");
  }
}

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
