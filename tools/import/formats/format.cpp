#include "tools/import/formats/format.hpp"

#include <algorithm>
#include <array>

#include "common/text.hpp"
#include "tools/import/formats/json_rows.hpp"
#include "tools/import/formats/nginx_map.hpp"
#include "tools/import/formats/rule_rows.hpp"
#include "tools/import/formats/sql_dump.hpp"
#include "tools/import/formats/table_layout.hpp"
#include "tools/import/formats/table_rows.hpp"
#include "tools/import/text/cells.hpp"

namespace edgelink {
namespace {

constexpr std::size_t kSampleLines = 200;

constexpr std::array<std::string_view, 13> kFormatTitles{"CSV",
                                                         "Shlink CSV",
                                                         "YOURLS CSV",
                                                         "Kutt CSV",
                                                         "Dub CSV",
                                                         "Bitly CSV",
                                                         "Cloudflare Bulk Redirects",
                                                         "NGINX map",
                                                         "Apache RewriteMap",
                                                         "Netlify _redirects",
                                                         "edgelink export",
                                                         "JSON Lines",
                                                         "SQL dump"};

OpenedRows open_table(TextLines& lines, TableLayout layout, std::optional<Format> format,
                      Warnings& warnings) {
  const Format found = format.value_or(layout.format.value_or(product_with(layout.columns)));
  layout.format = found;
  if (found == Format::kDub) {
    warnings.add(
        {"hidden"},
        "Dub's export does not show passwords, expiry, disabled links or routing rules, so "
        "such links are imported as public, lasting, live and with one target. Take their rows out "
        "first");
  } else if (found == Format::kShlink && layout.columns.has_column("visits")) {
    warnings.add({"hidden"},
                 "Shlink's export does not show expiry, start times, visit limits or rules, so "
                 "such links are "
                 "imported without them. To keep them, import from the server with --shlink");
  }
  return {found, table_rows(lines, std::move(layout), warnings)};
}

OpenedRows open_lines(TextLines& lines, const FormatChoices& choices, Warnings& warnings) {
  const std::vector<TextLine> sample = lines.peek(kSampleLines);
  if (sample.empty()) throw InputError("the file is empty");
  std::optional<Format> format = choices.format;
  if (!format || format == Format::kEdgelink) {
    if (looks_like_json(sample)) format = Format::kJsonLines;
  }
  if (!format) {
    if (auto layout = layout_with_header(sample, choices)) {
      return open_table(lines, std::move(*layout), format, warnings);
    }
    if (choices.columns.chosen.empty() && !choices.separator) {
      format =
          looks_like_nginx_map(sample) ? Format::kNginx : rule_format(sample, choices.file_name);
    }
  }
  if (format == Format::kJsonLines) return {*format, json_rows(lines, choices.columns, warnings)};
  if (format == Format::kNginx) return {*format, nginx_map_rows(lines, sample)};
  if (format == Format::kApache || format == Format::kNetlify) {
    return {*format, rule_rows(lines, *format)};
  }
  std::optional<TableLayout> layout = layout_with_header(sample, choices);
  if (!layout && format == Format::kKutt) {
    throw InputError(
        "Kutt's table needs its header, or its passwords, bans and expiry cannot be found. Export "
        "it again with one");
  }
  if (!layout) layout = layout_without_header(sample, choices);
  if (!layout) throw InputError(why_no_layout(sample, choices));
  return open_table(lines, std::move(*layout), format, warnings);
}

}  // namespace

const std::vector<std::string_view>& format_names() {
  static const std::vector<std::string_view> names{
      "csv",   "shlink", "yourls",  "kutt",     "dub",   "bitly", "cloudflare",
      "nginx", "apache", "netlify", "edgelink", "jsonl", "sql"};
  return names;
}

std::optional<Format> format_named(std::string_view name) {
  const auto found = std::find(format_names().begin(), format_names().end(), name);
  if (found == format_names().end()) return std::nullopt;
  return static_cast<Format>(found - format_names().begin());
}

std::string_view format_title(Format format) {
  return kFormatTitles[static_cast<std::size_t>(format)];
}

Format product_with(const Columns& columns) {
  if (columns.has(Field::kExportVersion)) return Format::kEdgelink;
  if (columns.has(Field::kCustomLinks) || columns.has_column("bitlink")) return Format::kBitly;
  if (columns.has_columns("sourceurl", "targeturl") && columns.has_column("statuscode")) {
    return Format::kCloudflare;
  }
  if (columns.has_columns("shortlink", "destinationurl")) return Format::kDub;
  if (columns.has_columns("shortcode", "longurl") || columns.has_columns("shorturl", "longurl"))
    return Format::kShlink;
  if (columns.has_columns("keyword", "url") || columns.has_columns("source", "hits"))
    return Format::kYourls;
  return columns.has_columns("address", "target") ? Format::kKutt : Format::kCsv;
}

OpenedRows open_rows(TextLines& lines, const FormatChoices& choices, Warnings& warnings) {
  const bool may_be_sql = choices.format.value_or(Format::kYourls) == Format::kYourls;
  if (choices.format == Format::kSqlDump ||
      (may_be_sql && looks_like_sql(lines.bytes().peek_start()))) {
    return {Format::kSqlDump, sql_dump_rows(lines, choices.columns, warnings)};
  }
  return open_lines(lines, choices, warnings);
}

}  // namespace edgelink
