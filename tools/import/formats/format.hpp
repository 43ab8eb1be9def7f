#pragma once

#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "tools/import/formats/columns.hpp"
#include "tools/import/formats/source_row.hpp"
#include "tools/import/text/text_lines.hpp"

namespace edgelink {

enum class Format {
  kCsv,
  kShlink,
  kYourls,
  kKutt,
  kDub,
  kBitly,
  kCloudflare,
  kNginx,
  kApache,
  kNetlify,
  kEdgelink,
  kJsonLines,
  kSqlDump,
  kHtaccess,
  kVercel,
};

// What --format takes.
std::vector<std::string_view> format_names();
std::optional<Format> format_named(std::string_view name);
// "Dub CSV"
std::string_view format_title(Format format);

// The product whose export has these columns, or else plain CSV.
Format product_with(const Columns& columns);

struct FormatChoices {
  std::optional<Format> format;
  std::optional<char> separator;
  ColumnChoices columns;
  std::string file_name;  // a hint, for files that two formats could read
  bool assume_public = false;
};

struct OpenedRows {
  Format format;
  std::unique_ptr<RowSource> rows;
};

// Recognises the file from its first lines. Throws InputError if it cannot.
OpenedRows open_rows(TextLines& lines, const FormatChoices& choices, Warnings& warnings);

}  // namespace edgelink
