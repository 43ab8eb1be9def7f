#include "tools/import/formats/format.hpp"

#include <algorithm>
#include <array>

#include "common/text.hpp"
#include "tools/import/formats/readers.hpp"
#include "tools/import/text/cells.hpp"

namespace edgelink {
namespace {

constexpr std::size_t kSampleLines = 200;

// The name for --format and the title, in the order of Format.
constexpr std::array<std::pair<std::string_view, std::string_view>, 15> kFormats{{
    {"csv", "CSV"},
    {"shlink", "Shlink CSV"},
    {"yourls", "YOURLS CSV"},
    {"kutt", "Kutt CSV"},
    {"dub", "Dub CSV"},
    {"bitly", "Bitly CSV"},
    {"cloudflare", "Cloudflare Bulk Redirects"},
    {"nginx", "NGINX map"},
    {"apache", "Apache RewriteMap"},
    {"netlify", "Netlify _redirects"},
    {"edgelink", "edgelink export"},
    {"jsonl", "JSON Lines"},
    {"sql", "SQL dump"},
    {"htaccess", "Apache Redirect directives"},
    {"vercel", "vercel.json"},
}};

OpenedRows open_table(TextLines& lines, TableLayout layout, const FormatChoices& choices,
                      Warnings& warnings) {
  const Format found =
      choices.format.value_or(layout.format.value_or(product_with(layout.columns)));
  layout.format = found;
  if (found == Format::kDub && !choices.assume_public) {
    throw InputError(
        "Dub's export does not show passwords, expiry, disabled links or routing rules, so every "
        "link would become public and live. Take such rows out, and pass --assume-public. If the "
        "file is not Dub's, pass --format csv");
  }
  if (found == Format::kShlink && !choices.assume_public) {
    throw InputError(
        "Shlink's CSV does not show expiry, start times, visit limits or rules, so every link "
        "would become public and live. Import from the server with --shlink, or take such rows out "
        "and pass --assume-public");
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
  if (format.value_or(Format::kApache) == Format::kApache && has_redirect_directives(sample)) {
    format = Format::kHtaccess;
  }
  if (!format) {
    if (auto layout = layout_with_header(sample, choices)) {
      return open_table(lines, std::move(*layout), choices, warnings);
    }
    if (choices.columns.chosen.empty() && !choices.separator) {
      format =
          looks_like_nginx_map(sample) ? Format::kNginx : rule_format(sample, choices.file_name);
    }
  }
  if (format == Format::kJsonLines) return {*format, json_rows(lines, choices.columns, warnings)};
  if (format == Format::kNginx) return {*format, nginx_map_rows(lines, sample)};
  if (format == Format::kApache || format == Format::kNetlify || format == Format::kHtaccess) {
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
  return open_table(lines, std::move(*layout), choices, warnings);
}

}  // namespace

std::vector<std::string_view> format_names() {
  std::vector<std::string_view> names(kFormats.size());
  std::ranges::transform(kFormats, names.begin(), [](const auto& format) { return format.first; });
  return names;
}

std::optional<Format> format_named(std::string_view name) {
  for (std::size_t i = 0; i < kFormats.size(); ++i) {
    if (kFormats[i].first == name) return static_cast<Format>(i);
  }
  return std::nullopt;
}

std::string_view format_title(Format format) {
  return kFormats[static_cast<std::size_t>(format)].second;
}

Format product_with(const Columns& columns) {
  if (columns.has(Field::kExportVersion)) return Format::kEdgelink;
  if (columns.has(Field::kCustomLinks) || columns.has_column("bitlink")) return Format::kBitly;
  if (columns.has_columns("sourceurl", "targeturl") &&
      (columns.has_column("statuscode") || columns.has_column("subpathmatching"))) {
    return Format::kCloudflare;
  }
  if (columns.has_columns("shortlink", "destinationurl")) return Format::kDub;
  // Many tools have a short URL and a long one, and must not get Shlink's way with queries.
  const bool is_spelt_as_shlinks = std::ranges::count(columns.names(), "longUrl") > 0;
  if (columns.has_columns("longurl", "visitssummary") ||
      columns.has_columns("longurl", "visitscount") ||
      (columns.has_columns("longurl", "visits") &&
       (is_spelt_as_shlinks || columns.has_columns("createdat", "tags")))) {
    return Format::kShlink;
  }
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
  if (choices.format.value_or(Format::kVercel) == Format::kVercel &&
      (choices.format || looks_like_vercel_json(lines.bytes().peek_start()))) {
    return {Format::kVercel, vercel_rows(lines)};
  }
  return open_lines(lines, choices, warnings);
}

}  // namespace edgelink
