#pragma once

#include "create-service/base/json_fwd.hpp"
#include "tools/import/formats/format.hpp"

// A reader for each kind of file, and how to tell it by a `sample` of its first lines, or by the
// `start` of its bytes. open_rows() chooses among them.
namespace edgelink {

inline constexpr std::size_t kMaxColumns = 500;

using Sample = std::vector<Line>;

// Any CSV file, without its title rows, comments and headers. Both throw InputError for a header
// that is ambiguous.
bool has_table_header(const Sample& sample, const FormatChoices& choices);
OpenedRows open_table(TextLines& lines, const Sample& sample, const FormatChoices& choices,
                      Warnings& warnings);

// The product whose export has these columns, or else plain CSV.
Format product_with(const Columns& columns);

// Throws InputError for JSON that is not one object to a line.
bool looks_like_json(const Sample& sample);
RowSource json_rows(TextLines& lines, ColumnChoices choices, Warnings& warnings);

// Reads objects whose members are found like columns; meta.validUntil counts as one name.
struct JsonRowReader {
  // Sets the row's fields, or its fault.
  void fill(Json object, SourceRow& row);

  ColumnChoices choices;
  Warnings& warnings;
  std::optional<Columns> columns;  // of the last object
  bool is_from_shlink = false;
};

// The entries of a file's `map` blocks or, if it has none, of a file that one includes.
bool looks_like_nginx_map(const Sample& sample);
RowSource nginx_map_rows(TextLines& lines, const Sample& sample);

// Netlify's "from to [status[!]] [conditions]", a RewriteMap's "key value", or Apache's "Redirect".
bool has_redirect_directives(const Sample& sample);
std::optional<Format> rule_format(const Sample& sample, std::string_view file_name);
RowSource rule_rows(TextLines& lines, Format format);

// The `redirects` of a vercel.json. A row's line is its place in that list.
bool looks_like_vercel_json(std::string_view start);
RowSource vercel_rows(TextLines& input);

// The rows of YOURLS's table of links, in a file from mysqldump, phpMyAdmin or Adminer. Other
// tables are skipped. Nothing in the file is executed.
bool looks_like_sql(std::string_view start);
RowSource sql_dump_rows(TextLines& input, ColumnChoices choices, Warnings& warnings);

}  // namespace edgelink
