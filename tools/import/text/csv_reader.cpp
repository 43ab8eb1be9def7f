#include "tools/import/text/csv_reader.hpp"

#include <csv.h>

#include <algorithm>
#include <new>
#include <utility>

#include "common/text.hpp"
#include "tools/import/text/cells.hpp"

namespace edgelink {
namespace {

class CsvParser {
 public:
  enum class Progress { kComplete, kInsideQuotes, kQuoteInPlainCell, kTextAfterQuote };

  explicit CsvParser(char separator) {
    csv_init(&parser_, 0);
    csv_set_delim(&parser_, static_cast<unsigned char>(separator));
    csv_set_blk_size(&parser_, 4096);
    csv_set_space_func(&parser_, separator == '\t' ? is_space : is_space_or_tab);
  }
  ~CsvParser() { csv_free(&parser_); }
  CsvParser(const CsvParser&) = delete;
  CsvParser& operator=(const CsvParser&) = delete;

  void start(Cells& cells, bool strict) {
    csv_set_opts(&parser_, 0);
    csv_fini(&parser_, nullptr, nullptr, nullptr);
    csv_set_opts(&parser_, CSV_REPALL_NL | (strict ? CSV_STRICT : 0));
    cells_ = &cells;
    cells.clear();
    complete_ = false;
  }

  // Outside quotes, the line's end completes the record. Inside, the caller feeds the line break.
  Progress feed_line(std::string_view text) {
    if (!feed(text)) {
      return parser_.quoted != 0 ? Progress::kTextAfterQuote : Progress::kQuoteInPlainCell;
    }
    // The state that libcsv calls FIELD_BEGUN.
    if (parser_.quoted != 0 && parser_.pstate == 2) return Progress::kInsideQuotes;
    feed("\n");
    return complete_ ? Progress::kComplete : Progress::kInsideQuotes;
  }

  bool feed(std::string_view text) {
    const std::size_t used = csv_parse(&parser_, text.data(), text.size(), on_cell, on_end, this);
    if (used < text.size() && csv_error(&parser_) != CSV_EPARSE) throw std::bad_alloc();
    return used == text.size();
  }

 private:
  static int is_space(unsigned char c) { return c == ' ' ? 1 : 0; }
  static int is_space_or_tab(unsigned char c) { return c == ' ' || c == '\t' ? 1 : 0; }
  static void on_end(int /*terminator*/, void* self) {
    static_cast<CsvParser*>(self)->complete_ = true;
  }
  static void on_cell(void* text, std::size_t size, void* self) {
    static_cast<CsvParser*>(self)->cells_->emplace_back(
        std::string_view(static_cast<const char*>(text), size));
  }

  csv_parser parser_{};
  Cells* cells_ = nullptr;
  bool complete_ = false;
};

void read_csv_record(TextLines& lines, char separator, TextLine first, CsvRecord& record) {
  using Progress = CsvParser::Progress;
  CsvParser parser(separator);
  record.line = first.number;
  record.is_unended = first.is_unended;
  record.text = std::move(first.text);
  // Joined files have a byte-order mark at the start of a later row. Elsewhere it counts as text.
  if (record.text.starts_with(kUtf8Mark)) record.text.erase(0, kUtf8Mark.size());
  record.fault = first.too_long ? kRowTooLong : nullptr;
  parser.start(record.cells, true);
  if (first.too_long) return;
  Progress progress = parser.feed_line(record.text);
  if (progress == Progress::kQuoteInPlainCell) {
    // As in a typed title: 5" disk.
    parser.start(record.cells, false);
    progress = parser.feed_line(record.text);
    if (progress != Progress::kComplete) record.fault = "the row has a quote that is not closed";
    return;
  }
  if (progress == Progress::kTextAfterQuote && separator == '\t') {
    // Database clients write tab-separated text without quoting it.
    record.cells.clear();
    for (std::string_view rest = record.text; !rest.empty();) {
      record.cells.emplace_back(take_until(rest, '\t'));
    }
    if (record.text.ends_with('\t')) record.cells.emplace_back();
    return;
  }
  const std::size_t first_size = record.text.size();
  std::vector<TextLine> more;
  for (TextLine line; progress == Progress::kInsideQuotes && lines.next(line);) {
    record.text.append(line.break_before).append(line.text);
    record.is_unended = line.is_unended;
    const TextLine& added = more.emplace_back(std::move(line));
    if (record.text.size() > kMaxRowBytes) break;
    parser.feed(added.break_before);
    progress = parser.feed_line(added.text);
  }
  if (progress == Progress::kComplete) return;
  record.fault = progress == Progress::kTextAfterQuote && more.empty()
                     ? "the row has text after a closing quote; double any quote inside a cell"
                     : "the row has a quote that is not closed";
  record.text.resize(first_size);
  for (; !more.empty(); more.pop_back()) {
    lines.put_back(std::move(more.back()));
  }
}

}  // namespace

bool next_csv_record(TextLines& lines, char separator, CsvRecord& record) {
  const auto is_blank = [](const std::string& cell) { return trimmed_cell(cell).empty(); };
  for (TextLine line; lines.next(line);) {
    read_csv_record(lines, separator, std::move(line), record);
    if (record.fault != nullptr ||
        !std::all_of(record.cells.begin(), record.cells.end(), is_blank)) {
      return true;
    }
  }
  return false;
}

Cells split_csv_line(std::string_view line, char separator) {
  Cells cells;
  CsvParser parser(separator);
  parser.start(cells, false);
  if (parser.feed_line(line) != CsvParser::Progress::kComplete) parser.feed_line("\"");
  return cells;
}

}  // namespace edgelink
