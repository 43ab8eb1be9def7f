#include <fmt/core.h>

#include <algorithm>
#include <utility>

#include "common/link_record.hpp"
#include "common/text.hpp"
#include "tools/import/formats/readers.hpp"
#include "tools/import/text/cells.hpp"
#include "tools/import/text/dates.hpp"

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

// In Cloudflare's list, sources start with a host and a third value is a status. Most rows must
// fit, since in a single one "example.com" or "a.pdf/x" could be a code.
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

constexpr std::size_t kWidthSampleLines = 200;

// The median number of cells, which exceeds the header's if every row ends in a separator.
std::size_t usual_row_width(TextLines& lines, const TableLayout& layout) {
  std::vector<std::size_t> widths;
  for (const TextLine& line : lines.peek(kWidthSampleLines)) {
    const Cells cells = split_csv_line(line.text, layout.separator);
    if (std::any_of(cells.begin(), cells.end(), looks_like_url)) widths.push_back(cells.size());
  }
  std::sort(widths.begin(), widths.end());
  return std::max(layout.columns.names().size(),
                  widths.empty() ? 0 : widths[(widths.size() - 1) / 2]);
}

Cells header_keys(const Cells& names) {
  Cells keys(names.size());
  std::transform(names.begin(), names.end(), keys.begin(), column_key);
  while (!keys.empty() && keys.back().empty()) {
    keys.pop_back();
  }
  return keys;
}

bool may_continue_a_url(std::string_view cell) {
  return cell.find(' ') == cell.npos && !parse_date_spelling(cell) &&
         (cell.find_first_of("0123456789-") == 0 || cell.find_first_of("/&=%#") != cell.npos);
}

char padding_of(const Cells& names) {
  const std::string& last = names.back();
  return last.ends_with(';') || last.ends_with(',') ? last.back() : '\0';
}

class TableRows final : public RowSource {
 public:
  TableRows(TextLines& lines, TableLayout layout)
      : layout_(std::move(layout)),
        lines_(lines),
        url_column_(*layout_.columns.position(Field::kUrl)),
        usual_width_(usual_row_width(lines, layout_)),
        named_width_(header_keys(layout_.columns.names()).size()),
        padding_(padding_of(layout_.columns.names())) {}

  bool next(SourceRow& row) override {
    do {
      if (!next_csv_record(lines_, layout_.separator, record_)) return false;
    } while (!is_data());
    if (is_another_header()) {
      throw InputError(
          fmt::format("line {} is a header with other columns than the one on line {}. Import each "
                      "table as a file of its own",
                      record_.line, layout_.header_line));
    }
    seen_data_ = true;
    remove_padding();
    row = {.line = record_.line,
           .text = record_.text,
           .is_unended = record_.is_unended,
           .merges_queries = layout_.format == Format::kShlink || layout_.format == Format::kDub};
    if (record_.fault != nullptr) {
      row.fault = record_.fault;
    } else if (layout_.format == Format::kCloudflare) {
      fill_from_cloudflare(row);
    } else {
      layout_.columns.fill(record_.cells, row);
      if (row.fault.empty() && target_may_be_cut()) {
        row.fault =
            "the row's fields do not line up with the others'; a target that contains the "
            "separator needs quotes";
      }
    }
    if (!row[Field::kExportVersion].empty()) {
      remove_guards(row);
    } else if (swallowed_a_row()) {
      row.fault = "a quoted cell seems to hold other rows: look for a stray quote";
    }
    return true;
  }

 private:
  bool is_data() const {
    const Cells& cells = record_.cells;
    if (record_.line == layout_.header_line) return false;
    const bool has_target = url_column_ < cells.size() && (looks_like_url(cells[url_column_]) ||
                                                           cells[url_column_].starts_with('/'));
    if (has_target) return true;
    // Above the header only a row with a target is data: sorting moves a header down.
    if (record_.line < layout_.header_line) return false;
    if (record_.fault != nullptr) return true;
    if (record_.line == 1 && ascii_lower(cells[0]).starts_with("sep=")) return false;
    const bool alone = std::all_of(cells.begin() + 1, cells.end(), means_nothing);
    // No code has a space, so a lone cell with one before the first row is a title.
    const bool title =
        layout_.header_line == 0 && !seen_data_ && cells[0].find(' ') != cells[0].npos;
    return !(alone && (title || cells[0].starts_with('#'))) && cells != layout_.columns.names();
  }

  // Joined files have a second header. If its rows were read under the first, a password might be
  // taken for a title.
  bool is_another_header() const {
    const Cells& cells = record_.cells;
    if (layout_.header_line == 0 || record_.fault != nullptr || cells.size() > kMaxColumns ||
        std::any_of(cells.begin(), cells.end(), looks_like_url)) {
      return false;
    }
    return Columns(cells, {}).suffice() &&
           header_keys(cells) != header_keys(layout_.columns.names());
  }

  // A separator in an unquoted target moves later values along, unnoticed if the last was empty
  // or left off.
  bool target_may_be_cut() const {
    const Cells& cells = record_.cells;
    const std::size_t next = url_column_ + 1;
    if (next >= cells.size() || cells[next].empty()) return false;
    if (layout_.separator == '\t') return cells.size() > usual_width_;  // which no URL has
    const Cells& names = layout_.columns.names();
    const bool out_of_line = cells.size() > usual_width_ || next >= names.size() ||
                             trimmed_cell(names[next]).empty() ||
                             (cells.size() < named_width_ && may_continue_a_url(cells[next]));
    return out_of_line && record_.text.find(cells[url_column_] + layout_.separator + cells[next]) !=
                              std::string::npos;
  }

  // A spreadsheet that expects another separator ends every line in some of its own.
  void remove_padding() {
    if (padding_ == '\0' || record_.cells.empty()) return;
    std::string& last = record_.cells.back();
    last.erase(last.find_last_not_of(padding_) + 1);
  }

  void fill_from_cloudflare(SourceRow& row) {
    Cells& cells = record_.cells;
    cells.resize(std::max(cells.size(), layout_.columns.names().size()));
    layout_.columns.fill(cells, row);
    const auto is_set = [&](std::string_view name) {
      const std::optional<std::size_t> column = layout_.columns.find_column(name);
      return column && parse_flag(cells[*column]).value_or(true);
    };
    const bool subpaths = is_set("subpath_matching");
    if (subpaths && is_set("preserve_path_suffix")) {
      row[Field::kForwardPath] = "true";
    } else if (subpaths) {
      row.warning = "sends its subpaths to one target, but only its exact path is imported";
    }
    if (is_set("include_subdomains")) row.warning = "also matches subdomains, but not here";
    row.columns.set(Field::kForwardPath);
  }

  // Undoes CsvWriter, so that our own export comes back byte for byte.
  static void remove_guards(SourceRow& row) {
    for (std::string& field : row.fields) {
      if (field.starts_with('\'')) field.erase(0, 1);
    }
  }

  // Two stray quotes make valid CSV in which the rows between them are one cell.
  bool swallowed_a_row() const {
    if (record_.text.find_first_of("\r\n") == std::string::npos) return false;
    return std::any_of(record_.cells.begin(), record_.cells.end(), [&](const std::string& cell) {
      const std::size_t line_break = cell.find_first_of("\r\n");
      if (url_column_ > 0) {
        return cell.find(layout_.separator + std::string("http"), line_break) != cell.npos;
      }
      const std::size_t target = std::min(cell.find("\nhttp"), cell.find("\rhttp"));
      return cell.find(layout_.separator, target) != cell.npos;
    });
  }

  TableLayout layout_;
  TextLines& lines_;
  std::size_t url_column_;
  std::size_t usual_width_;
  std::size_t named_width_;
  char padding_;
  CsvRecord record_;
  bool seen_data_ = false;
};

}  // namespace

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
    // The separator that comes first in the line is tried first, since a URL may hold the others.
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

std::unique_ptr<RowSource> table_rows(TextLines& lines, TableLayout layout, Warnings& warnings) {
  layout.columns.warn_of_unused(warnings);
  return std::make_unique<TableRows>(lines, std::move(layout));
}

}  // namespace edgelink
