#include <fmt/core.h>

#include <algorithm>

#include "common/link_record.hpp"
#include "common/text.hpp"
#include "tools/import/formats/readers.hpp"
#include "tools/import/text/csv_reader.hpp"
#include "tools/import/text/dates.hpp"

namespace edgelink {
namespace {

// The columns that tell a product's export. Many tools have a short URL and a long one, and must
// not be taken for Shlink, whose links let a visitor's query win.
constexpr std::array<std::pair<std::string_view, Format>, 10> kProductColumns{{
    {"bitlink", Format::kBitly},
    {"sourceurl targeturl statuscode", Format::kCloudflare},
    {"sourceurl targeturl subpathmatching", Format::kCloudflare},
    {"shortlink destinationurl", Format::kDub},
    {"longurl visitssummary", Format::kShlink},
    {"longurl visitscount", Format::kShlink},
    {"longurl visits createdat tags", Format::kShlink},
    {"keyword url", Format::kYourls},
    {"source hits", Format::kYourls},
    {"address target", Format::kKutt},
}};

struct TableLayout {
  char separator = ',';
  Columns columns;
  std::uint64_t header_line = 0;  // 0 if there is no header
  std::optional<Format> format;
};

// A line as one separator would split it.
struct Split {
  const Line* line;
  char separator;
  Cells cells;
};

// Each way in which a line has several cells. A URL may hold other separators, so the one that
// comes first in the line is tried first.
std::vector<Split> splits_of(const Sample& sample, const FormatChoices& choices) {
  const std::string first = ascii_lower(trimmed(sample.front().text, " \""));
  std::string separators = ",;\t|";
  if (first.size() > 4 && first.starts_with("sep=")) separators = first[4];
  if (choices.separator) separators = *choices.separator;
  std::vector<Split> splits;
  for (const Line& line : sample) {
    std::ranges::sort(separators, {}, [&](char separator) { return line.text.find(separator); });
    for (const char separator : separators) {
      Cells cells = split_csv_line(line.text, separator);
      if (cells.size() < 2 || cells.size() > kMaxColumns) continue;
      splits.push_back({&line, separator, std::move(cells)});
    }
  }
  return splits;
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

bool has_url(const Cells& cells) {
  return std::ranges::any_of(cells, looks_like_url);
}

bool is_comment(const Line& line) {
  return trimmed(line.text).starts_with('#');
}

// In Cloudflare's list, sources start with a host and a third value is a status. Most rows must
// fit, since in a single one "example.com" or "a.pdf/x" could be a code.
bool is_cloudflare_list(const Sample& sample, char separator) {
  std::size_t rows = 0;
  std::size_t hosts = 0;
  bool any_path = false;
  for (const Line& line : sample) {
    const Cells cells = split_csv_line(line.text, separator);
    if (cells.size() < 2 || !looks_like_url(cells[1])) continue;
    ++rows;
    const std::int64_t status = cells.size() > 2 ? parse_count(cells[2]).value_or(301) : 301;
    if (starts_with_host(cells[0] + '/') && is_redirect_status(status)) ++hosts;
    any_path |= starts_with_host(cells[0]);
  }
  return any_path && hosts * 2 >= rows;
}

// Throws InputError for a header that is ambiguous.
std::optional<TableLayout> layout_with_header(const Sample& sample, const FormatChoices& choices) {
  // Columns chosen by number fit any line, so a title would pass for the header. Then the line
  // with the most known names is taken, of those above the first link.
  const bool any_line_fits = !choices.columns.chosen.empty();
  std::optional<TableLayout> best;
  std::size_t most_known = 0;
  for (const auto& [line, separator, names] : splits_of(sample, choices)) {
    // "#,code,url" is a header with row numbers; "# from  to" is a comment.
    if (is_comment(*line) && line->text.find_first_of(",;\t") != 1) continue;
    if (has_url(names) && any_line_fits) break;
    if (has_url(names)) continue;
    Columns columns(names, choices.columns);
    if (!columns.suffice()) continue;
    if (names[*columns.position(Field::kUrl)].starts_with('/')) break;  // a relative target
    const std::size_t known = Columns(names, {}).used_count();
    if (best && known <= most_known) continue;
    best = TableLayout{separator, std::move(columns), line->number, choices.format};
    most_known = known;
    if (!any_line_fits) break;
  }
  if (best && !best->columns.ambiguity().empty()) {
    throw InputError(
        fmt::format("in the header on line {}, {}", best->header_line, best->columns.ambiguity()));
  }
  return best;
}

std::optional<TableLayout> layout_without_header(const Sample& sample,
                                                 const FormatChoices& choices) {
  const auto is_target = [&](std::string_view cell) {
    return looks_like_url(cell) || (!choices.columns.chosen.empty() && cell.starts_with('/'));
  };
  const Line* first_link = nullptr;  // it decides
  for (const auto& [line, separator, cells] : splits_of(sample, choices)) {
    if (is_comment(*line) || std::ranges::none_of(cells, is_target)) continue;
    if (first_link != nullptr && first_link != line) break;
    first_link = line;
    std::optional<Format> format = choices.format;
    if (!format && choices.columns.chosen.empty() && is_cloudflare_list(sample, separator)) {
      format = Format::kCloudflare;
    }
    Columns columns(implied_names(cells, choices, format), choices.columns);
    if (columns.suffice() && columns.ambiguity().empty()) {
      return TableLayout{separator, std::move(columns), 0, format};
    }
  }
  return std::nullopt;
}

std::string why_no_layout(const Sample& sample, const FormatChoices& choices) {
  const std::vector<Split> splits = splits_of(sample, choices);
  const Line* const header = splits.empty() ? &sample.front() : splits.front().line;
  const Columns columns(splits.empty() ? Cells{header->text} : splits.front().cells,
                        choices.columns);
  const bool has_target = columns.has(Field::kUrl);
  return fmt::format(
      "found no column for the {} in line {} ({}){}. Name the columns, as in --column code=NAME "
      "--column url=NAME, by number if there is no header; or pass --format",
      has_target ? "code or short link" : "target URL", header->number, quoted_cell(header->text),
      columns.ambiguity().empty() ? "" : ": " + columns.ambiguity());
}

// The median number of cells, which exceeds the header's if every row ends in a separator.
std::size_t usual_row_width(const Sample& sample, const TableLayout& layout) {
  std::vector<std::size_t> widths;
  for (const Line& line : sample) {
    const Cells cells = split_csv_line(line.text, layout.separator);
    if (has_url(cells)) widths.push_back(cells.size());
  }
  std::ranges::sort(widths);
  return std::max(layout.columns.names().size(),
                  widths.empty() ? 0 : widths[(widths.size() - 1) / 2]);
}

Cells named_keys(const Columns& columns) {
  Cells keys = columns.keys();
  while (!keys.empty() && keys.back().empty()) {
    keys.pop_back();
  }
  return keys;
}

bool may_continue_a_url(std::string_view cell) {
  return cell.find(' ') == cell.npos && !looks_like_date(cell) &&
         (cell.find_first_of("0123456789-") == 0 || cell.find_first_of("/&=%#") != cell.npos);
}

class TableRows {
 public:
  TableRows(TextLines& lines, const Sample& sample, TableLayout layout)
      : layout_(std::move(layout)), lines_(lines), usual_width_(usual_row_width(sample, layout_)) {}

  bool operator()(SourceRow& row) {
    const char* fault = nullptr;
    do {
      if (!lines_.next(line_)) return false;
      fault = read_csv_record(lines_, layout_.separator, line_, cells_);
    } while (!is_data(fault != nullptr));
    seen_data_ = true;
    row = {.line = line_.number,
           .text = line_.text,
           .fault = fault != nullptr ? fault : "",
           .is_unended = line_.is_unended,
           .merges_queries = layout_.format == Format::kShlink || layout_.format == Format::kDub};
    if (fault == nullptr) fill(row);
    return true;
  }

 private:
  void fill(SourceRow& row) {
    refuse_another_header();
    // A spreadsheet that expects another separator ends every line in some of its own.
    const std::string& last_name = layout_.columns.names().back();
    if (last_name.ends_with(';') || last_name.ends_with(',')) {
      cells_.back().erase(cells_.back().find_last_not_of(last_name.back()) + 1);
    }
    if (layout_.format == Format::kCloudflare) {
      fill_from_cloudflare(row);
    } else {
      layout_.columns.fill(cells_, row);
      if (row.fault.empty() && target_may_be_cut()) {
        row.fault =
            "the row's fields do not line up with the others'; a target that contains the "
            "separator needs quotes";
      }
    }
    if (row.is_own_export()) {
      // Undoes CsvWriter's guards, so that our own export comes back byte for byte.
      for (std::string& field : row.fields) {
        if (field.starts_with('\'')) field.erase(0, 1);
      }
    } else if (swallowed_a_row()) {
      row.fault = "a quoted cell seems to hold other rows: look for a stray quote";
    }
  }

  bool is_data(bool is_malformed) const {
    if (line_.number == layout_.header_line) return false;
    const bool has_target = url_column_ < cells_.size() && (looks_like_url(cells_[url_column_]) ||
                                                            cells_[url_column_].starts_with('/'));
    if (has_target) return true;
    // Above the header only a row with a target is data: sorting moves a header down.
    if (line_.number < layout_.header_line) return false;
    if (is_malformed) return true;
    if (std::ranges::all_of(cells_, &std::string_view::empty, trimmed_cell)) return false;
    if (line_.number == 1 && ascii_lower(cells_[0]).starts_with("sep=")) return false;
    const bool alone = std::all_of(cells_.begin() + 1, cells_.end(), means_nothing);
    // No code has a space, so a lone cell with one before the first row is a title.
    const bool title =
        layout_.header_line == 0 && !seen_data_ && cells_[0].find(' ') != cells_[0].npos;
    return !(alone && (title || cells_[0].starts_with('#'))) && cells_ != layout_.columns.names();
  }

  // Joined files have a second header. If its rows were read under the first, a password might be
  // taken for a title.
  void refuse_another_header() const {
    if (layout_.header_line == 0 || cells_.size() > kMaxColumns || has_url(cells_)) return;
    const Columns columns(cells_, {});
    if (!columns.suffice() || named_keys(columns) == named_keys(layout_.columns)) return;
    throw InputError(
        fmt::format("line {} is a header with other columns than the one on line {}. Import each "
                    "table as a file of its own",
                    line_.number, layout_.header_line));
  }

  // A separator in an unquoted target cuts it, and moves the later values along. The number of
  // cells does not show that if the row's last value was empty or left off.
  bool target_may_be_cut() const {
    const std::size_t next = url_column_ + 1;
    if (next >= cells_.size() || cells_[next].empty()) return false;
    if (layout_.separator == '\t') return cells_.size() > usual_width_;  // which no URL has
    const Cells& names = layout_.columns.names();
    const bool out_of_line = cells_.size() > usual_width_ || next >= names.size() ||
                             trimmed_cell(names[next]).empty() ||
                             (cells_.size() < named_width_ && may_continue_a_url(cells_[next]));
    return out_of_line && line_.text.find(cells_[url_column_] + layout_.separator + cells_[next]) !=
                              std::string::npos;
  }

  void fill_from_cloudflare(SourceRow& row) {
    cells_.resize(std::max(cells_.size(), layout_.columns.names().size()));
    layout_.columns.fill(cells_, row);
    const auto is_set = [&](std::string_view name) {
      const std::optional<std::size_t> column = layout_.columns.find_column(name);
      return column && parse_flag(cells_[*column]).value_or(true);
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

  // Two stray quotes make valid CSV in which the rows between them are one cell.
  bool swallowed_a_row() const {
    if (line_.text.find_first_of("\r\n") == std::string::npos) return false;
    return std::ranges::any_of(cells_, [&](const std::string& cell) {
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
  std::size_t usual_width_;
  std::size_t url_column_ = *layout_.columns.position(Field::kUrl);
  std::size_t named_width_ = named_keys(layout_.columns).size();
  Line line_;  // the whole record, which may have several
  Cells cells_;
  bool seen_data_ = false;
};

}  // namespace

Format product_with(const Columns& columns) {
  if (columns.has(Field::kExportVersion)) return Format::kEdgelink;
  if (columns.has(Field::kCustomLinks)) return Format::kBitly;
  for (const auto& [keys, format] : kProductColumns) {
    if (columns.has_columns(keys)) return format;
  }
  const bool is_spelt_as_shlinks = std::ranges::count(columns.names(), "longUrl") > 0;
  return is_spelt_as_shlinks && columns.has_columns("visits") ? Format::kShlink : Format::kCsv;
}

bool has_table_header(const Sample& sample, const FormatChoices& choices) {
  return layout_with_header(sample, choices).has_value();
}

OpenedRows open_table(TextLines& lines, const Sample& sample, const FormatChoices& choices,
                      Warnings& warnings) {
  std::optional<TableLayout> layout = layout_with_header(sample, choices);
  if (!layout && choices.format == Format::kKutt) {
    throw InputError(
        "Kutt's table needs its header, or its passwords, bans and expiry cannot be found. Export "
        "it again with one");
  }
  if (!layout) layout = layout_without_header(sample, choices);
  if (!layout) throw InputError(why_no_layout(sample, choices));
  const Format format = layout->format.value_or(product_with(layout->columns));
  if (format == Format::kDub && !choices.assume_public) {
    throw InputError(
        "Dub's export does not show passwords, expiry, disabled links or routing rules, so every "
        "link would become public and live. Take such rows out, and pass --assume-public. If the "
        "file is not Dub's, pass --format csv");
  }
  if (format == Format::kShlink && !choices.assume_public) {
    throw InputError(
        "Shlink's CSV does not show expiry, start times, visit limits or rules, so every link "
        "would become public and live. Import from the server with --shlink, or take such rows out "
        "and pass --assume-public");
  }
  layout->format = format;
  layout->columns.warn_of_unused(warnings);
  return {format, TableRows(lines, sample, *std::move(layout))};
}

}  // namespace edgelink
