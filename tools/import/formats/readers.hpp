#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "create-service/base/json_fwd.hpp"
#include "tools/import/formats/format.hpp"

// A reader for each kind of file, and how to tell it by a `sample` of its first lines, or by the
// `start` of its bytes. open_rows() chooses among them.
namespace edgelink {

inline constexpr std::size_t kMaxColumns = 500;

struct TableLayout {
  char separator = ',';
  Columns columns;
  std::uint64_t header_line = 0;  // 0 if there is no header
  std::optional<Format> format;   // if the layout alone shows it
};

// Each looks at a file's first lines. The first throws InputError for a header that is ambiguous.
std::optional<TableLayout> layout_with_header(const std::vector<TextLine>& sample,
                                              const FormatChoices& choices);
std::optional<TableLayout> layout_without_header(const std::vector<TextLine>& sample,
                                                 const FormatChoices& choices);
std::string why_no_layout(const std::vector<TextLine>& sample, const FormatChoices& choices);

// The rows of any CSV file, without its title rows, comments and headers.
std::unique_ptr<RowSource> table_rows(TextLines& lines, TableLayout layout, Warnings& warnings);

// Throws InputError for JSON that is not one object to a line.
bool looks_like_json(const std::vector<TextLine>& sample);
std::unique_ptr<RowSource> json_rows(TextLines& lines, ColumnChoices choices, Warnings& warnings);

// Reads objects whose members are found like columns; meta.validUntil counts as one name.
class JsonRowReader {
 public:
  JsonRowReader(ColumnChoices choices, Warnings& warnings)
      : choices_(std::move(choices)), warnings_(warnings) {}

  // Sets the row's fields, or its fault.
  void fill(Json object, SourceRow& row);

 private:
  ColumnChoices choices_;
  Warnings& warnings_;
  std::optional<Columns> columns_;
  bool merges_queries_ = false;
};

// The entries of a file's `map` blocks or, if it has none, of a file that one includes.
bool looks_like_nginx_map(const std::vector<TextLine>& sample);
std::unique_ptr<RowSource> nginx_map_rows(TextLines& lines, const std::vector<TextLine>& sample);

// Netlify's "from to [status[!]] [conditions]", a RewriteMap's "key value", or Apache's "Redirect".
bool has_redirect_directives(const std::vector<TextLine>& sample);
std::optional<Format> rule_format(const std::vector<TextLine>& sample, std::string_view file_name);
std::unique_ptr<RowSource> rule_rows(TextLines& lines, Format format);

// The `redirects` of a vercel.json. A row's line is its place in that list.
bool looks_like_vercel_json(std::string_view start);
std::unique_ptr<RowSource> vercel_rows(TextLines& input);

// The rows of YOURLS's table of links, in a file from mysqldump, phpMyAdmin or Adminer. Other
// tables are skipped. Nothing in the file is executed.
bool looks_like_sql(std::string_view start);
std::unique_ptr<RowSource> sql_dump_rows(TextLines& input, ColumnChoices choices,
                                         Warnings& warnings);

}  // namespace edgelink
