#include "tools/import/formats/table_layout.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "common/link_record.hpp"
#include "common/text.hpp"
#include "tools/import/text/cells.hpp"

namespace edgelink {
namespace {

std::string candidate_separators(const std::vector<TextLine>& sample,
                                 const FormatChoices& choices) {
  if (choices.separator) return {*choices.separator};
  const std::string first = ascii_lower(trimmed(sample.front().text, " \""));
  return first.size() > 4 && first.starts_with("sep=") ? first.substr(4, 1) : ",;\t|";
}

// The names that a header would have, judging by one row.
Cells implied_names(const Cells& cells, const FormatChoices& choices,
                    std::optional<Format> format) {
  if (!choices.columns.chosen.empty()) {
    Cells numbers;
    while (numbers.size() < cells.size()) {
      numbers.push_back(std::to_string(numbers.size() + 1));
    }
    return numbers;
  }
  const bool second_is_url = looks_like_url(cells[1]);
  if (format == Format::kYourls && second_is_url) {
    if (cells.size() == 3) return {"source", "target", "hits"};
    return {"keyword", "url", "title", "timestamp", "ip", "clicks"};
  }
  if (format == Format::kCloudflare) {
    return {
        "source_url",         "target_url",       "status_code",         "preserve_query_string",
        "include_subdomains", "subpath_matching", "preserve_path_suffix"};
  }
  const bool two_values = std::all_of(cells.begin() + 2, cells.end(), means_nothing);
  if (!two_values || second_is_url == looks_like_url(cells[0])) return {};
  return second_is_url ? Cells{"code", "url"} : Cells{"url", "code"};
}

bool is_comment(const TextLine& line) {
  return trimmed(line.text).starts_with('#');
}

// Its sources have hosts, and a third value is a status. One row cannot tell: "example.com" may be
// a code, and so may "a.pdf/x".
bool is_cloudflare_list(const std::vector<TextLine>& sample, char separator) {
  std::size_t rows = 0;
  std::size_t hosts = 0;
  bool any_path = false;
  for (const TextLine& line : sample) {
    const Cells cells = split_csv_line(line.text, separator);
    if (cells.size() < 2 || !looks_like_url(cells[1])) continue;
    ++rows;
    const std::int64_t status = cells.size() > 2 ? parse_count(cells[2]).value_or(301) : 301;
    if (starts_with_host(cells[0] + '/') && is_redirect_status(status)) ++hosts;
    any_path |= starts_with_host(cells[0]);
  }
  return any_path && hosts * 2 >= rows;
}

// The lines that could be the header, as far down as one is looked for.
std::vector<TableLayout> possible_headers(const std::vector<TextLine>& sample,
                                          const FormatChoices& choices) {
  // Columns chosen by number fit any line, so a title or a bad row would pass for the header.
  const bool any_line_fits = !choices.columns.chosen.empty();
  std::vector<TableLayout> layouts;
  for (const TextLine& line : sample) {
    // "#,code,url" is a header with row numbers; "# from  to" is a comment.
    if (is_comment(line) && line.text.find_first_of(",;\t") != 1) continue;
    for (const char separator : candidate_separators(sample, choices)) {
      Cells names = split_csv_line(line.text, separator);
      if (names.size() < 2 || names.size() > kMaxColumns) continue;
      if (std::any_of(names.begin(), names.end(), looks_like_url)) {
        if (any_line_fits) return layouts;
        continue;
      }
      Columns columns(std::move(names), choices.columns);
      if (!columns.suffice()) continue;
      if (columns.names()[*columns.position(Field::kUrl)].starts_with('/')) return layouts;
      layouts.push_back({separator, std::move(columns), line.number});
      if (!any_line_fits) return layouts;
    }
  }
  return layouts;
}

}  // namespace

bool looks_like_url(std::string_view cell) {
  const std::string start = ascii_lower(unguarded_cell(cell).substr(0, 8));
  return start.starts_with("http://") || start == "https://";
}

bool starts_with_host(std::string_view cell) {
  if (looks_like_url(cell)) return true;
  const std::string_view host = cell.substr(0, cell.find('/'));
  const std::size_t dot = host.rfind('.');
  return host.size() < cell.size() && dot != host.npos && dot + 2 < host.size() &&
         is_ascii_letter(host[dot + 1]);
}

std::optional<TableLayout> layout_with_header(const std::vector<TextLine>& sample,
                                              const FormatChoices& choices) {
  std::optional<TableLayout> best;
  std::size_t most_known = 0;
  for (TableLayout& layout : possible_headers(sample, choices)) {
    const std::size_t known = Columns(layout.columns.names(), {}).used_count();
    if (best && known <= most_known) continue;
    best = std::move(layout);
    most_known = known;
  }
  if (best && !best->columns.ambiguity().empty()) {
    throw InputError(
        fmt::format("in the header on line {}, {}", best->header_line, best->columns.ambiguity()));
  }
  return best;
}

std::optional<TableLayout> layout_without_header(const std::vector<TextLine>& sample,
                                                 const FormatChoices& choices) {
  const auto is_target = [&](std::string_view cell) {
    return looks_like_url(cell) || (!choices.columns.chosen.empty() && cell.starts_with('/'));
  };
  for (const TextLine& line : sample) {
    if (is_comment(line)) continue;
    std::string separators = candidate_separators(sample, choices);
    // The first in the line, since a URL may hold the others.
    std::sort(separators.begin(), separators.end(),
              [&](char a, char b) { return line.text.find(a) < line.text.find(b); });
    bool has_url = false;
    for (const char separator : separators) {
      const Cells cells = split_csv_line(line.text, separator);
      if (cells.size() < 2 || cells.size() > kMaxColumns) continue;
      if (std::none_of(cells.begin(), cells.end(), is_target)) continue;
      has_url = true;
      std::optional<Format> format = choices.format;
      if (!format && choices.columns.chosen.empty() && is_cloudflare_list(sample, separator)) {
        format = Format::kCloudflare;
      }
      Columns columns(implied_names(cells, choices, format), choices.columns);
      if (columns.suffice() && columns.ambiguity().empty()) {
        return TableLayout{separator, std::move(columns), 0, format};
      }
    }
    // The first row of links decides.
    if (has_url) break;
  }
  return std::nullopt;
}

std::string why_no_layout(const std::vector<TextLine>& sample, const FormatChoices& choices) {
  const TextLine* header = &sample.front();
  Cells widest;
  for (const TextLine& line : sample) {
    for (const char separator : candidate_separators(sample, choices)) {
      Cells cells = split_csv_line(line.text, separator);
      if (cells.size() <= widest.size() || cells.size() > kMaxColumns) continue;
      widest = std::move(cells);
      header = &line;
    }
    if (widest.size() > 1) break;
  }
  const Columns columns(widest, choices.columns);
  const bool has_target = columns.has(Field::kUrl);
  return fmt::format(
      "found no column for the {} in line {} ({}){}. Name the columns, as in --column code=NAME "
      "--column url=NAME, by number if there is no header; or pass --format",
      has_target ? "code or short link" : "target URL", header->number, quoted_cell(header->text),
      columns.ambiguity().empty() ? "" : ": " + columns.ambiguity());
}

}  // namespace edgelink
