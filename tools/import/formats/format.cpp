#include "tools/import/formats/format.hpp"

#include "tools/import/formats/readers.hpp"

namespace edgelink {
namespace {

// By the file's first lines. Empty for a table, whose columns say more.
std::optional<Format> format_of_lines(const Sample& sample, const FormatChoices& choices) {
  const auto may_be = [&](Format format) { return choices.format.value_or(format) == format; };
  if (may_be(Format::kEdgelink) && looks_like_json(sample)) return Format::kJsonLines;
  if (may_be(Format::kApache) && has_redirect_directives(sample)) return Format::kHtaccess;
  if (choices.format || !choices.columns.chosen.empty() || choices.separator ||
      has_table_header(sample, choices)) {
    return choices.format;
  }
  return looks_like_nginx_map(sample) ? Format::kNginx : rule_format(sample, choices.file_name);
}

}  // namespace

OpenedRows open_rows(TextLines& lines, const FormatChoices& choices, Warnings& warnings) {
  const std::string_view start = lines.bytes().peek_start();
  if (choices.format == Format::kSqlDump ||
      (choices.format.value_or(Format::kYourls) == Format::kYourls && looks_like_sql(start))) {
    return {Format::kSqlDump, sql_dump_rows(lines, choices.columns, warnings)};
  }
  if (choices.format ? choices.format == Format::kVercel : looks_like_vercel_json(start)) {
    return {Format::kVercel, vercel_rows(lines)};
  }
  const Sample sample = lines.peek(200);
  if (sample.empty()) throw InputError("the file is empty");
  switch (const Format format = format_of_lines(sample, choices).value_or(Format::kCsv)) {
    case Format::kJsonLines:
      return {format, json_rows(lines, choices.columns, warnings)};
    case Format::kNginx:
      return {format, nginx_map_rows(lines, sample)};
    case Format::kApache:
    case Format::kNetlify:
    case Format::kHtaccess:
      return {format, rule_rows(lines, format)};
    default:
      return open_table(lines, sample, choices, warnings);
  }
}

}  // namespace edgelink
