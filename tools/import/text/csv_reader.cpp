#include "tools/import/text/csv_reader.hpp"

#include <csv.h>

#include <algorithm>
#include <boost/algorithm/string/split.hpp>
#include <new>

namespace edgelink {
namespace {

enum class Quoting { kSound, kNotClosed, kQuoteInPlainCell, kTextAfterQuote };

// `options` are libcsv's. The last two faults are found only with CSV_STRICT.
Quoting parse_csv(std::string_view text, char separator, unsigned char options, Cells& cells) {
  csv_parser parser{};
  csv_init(&parser, options);
  const std::unique_ptr<csv_parser, void (*)(csv_parser*)> freed(&parser, csv_free);
  csv_set_delim(&parser, static_cast<unsigned char>(separator));
  csv_set_blk_size(&parser, 4096);
  if (separator == '\t')
    csv_set_space_func(&parser, [](unsigned char c) -> int { return c == ' '; });
  const auto add_cell = [](void* cell, std::size_t size, void* to) {
    static_cast<Cells*>(to)->emplace_back(std::string_view(static_cast<const char*>(cell), size));
  };
  cells.clear();
  if (csv_parse(&parser, text.data(), text.size(), add_cell, nullptr, &cells) < text.size()) {
    if (csv_error(&parser) != CSV_EPARSE) throw std::bad_alloc();
    return parser.quoted != 0 ? Quoting::kTextAfterQuote : Quoting::kQuoteInPlainCell;
  }
  csv_set_opts(&parser, CSV_STRICT | CSV_STRICT_FINI);
  if (csv_fini(&parser, add_cell, nullptr, &cells) == 0) return Quoting::kSound;
  csv_set_opts(&parser, 0);
  csv_fini(&parser, add_cell, nullptr, &cells);
  return Quoting::kNotClosed;
}

// For a line that ends inside quotes. Quotes come in pairs, so the record ends with the next line
// that has an odd number of them. If that makes no sound record, the lines are put back.
bool read_rest_of_record(TextLines& lines, char separator, Line& first, Cells& cells) {
  std::string text = first.text;
  std::vector<Line> more;
  bool is_closed = false;
  for (Line line; !is_closed && text.size() <= kMaxRowBytes && lines.next(line);) {
    text.append(line.break_before).append(line.text);
    is_closed = std::ranges::count(line.text, '"') % 2 == 1;
    more.push_back(std::move(line));
  }
  Cells all;
  if (is_closed && text.size() <= kMaxRowBytes &&
      parse_csv(text, separator, CSV_STRICT, all) == Quoting::kSound) {
    first.text = std::move(text);
    first.is_unended = more.back().is_unended;
    cells = std::move(all);
    return true;
  }
  for (; !more.empty(); more.pop_back()) {
    lines.put_back(std::move(more.back()));
  }
  return false;
}

}  // namespace

const char* read_csv_record(TextLines& lines, char separator, Line& line, Cells& cells) {
  constexpr const char* kNotClosed = "the row has a quote that is not closed";
  // Joined files have a byte-order mark at the start of a later row. Elsewhere it counts as text.
  if (line.text.starts_with(kUtf8Mark)) line.text.erase(0, kUtf8Mark.size());
  cells.clear();
  if (line.too_long) return kRowTooLong;
  switch (parse_csv(line.text, separator, CSV_STRICT, cells)) {
    case Quoting::kSound:
      break;
    case Quoting::kNotClosed:
      return read_rest_of_record(lines, separator, line, cells) ? nullptr : kNotClosed;
    case Quoting::kQuoteInPlainCell:  // as in a typed title: 5" disk
      return parse_csv(line.text, separator, 0, cells) == Quoting::kSound ? nullptr : kNotClosed;
    case Quoting::kTextAfterQuote:
      if (separator != '\t') {
        return "the row has text after a closing quote; double any quote inside a cell";
      }
      // Database clients write tab-separated text without quoting it.
      boost::split(cells, line.text, [](char c) { return c == '\t'; });
  }
  return nullptr;
}

Cells split_csv_line(std::string_view line, char separator) {
  Cells cells;
  parse_csv(line, separator, 0, cells);
  return cells;
}

}  // namespace edgelink
