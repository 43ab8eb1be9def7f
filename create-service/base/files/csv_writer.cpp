#include "create-service/base/files/csv_writer.hpp"

#include <algorithm>
#include <array>

#include "common/text.hpp"
#include "create-service/base/words.hpp"

namespace edgelink {
namespace {

// Semicolons and tabs too: a spreadsheet in another locale splits at them.
constexpr std::array<bool, 256> kNeedsQuotes = [] {
  std::array<bool, 256> table{};
  table['"'] = table[','] = table[';'] = table['\t'] = table['\r'] = table['\n'] = true;
  return table;
}();

// Such as true, or Mar-3, to which a spreadsheet adds the year.
bool is_converted_word(std::string_view text) {
  if (text.size() < 4 || text.size() > 12) return false;
  const std::string word = ascii_lower(text);
  return word == "true" || word == "false" ||
         (std::ranges::any_of(word, is_ascii_digit) &&
          month_named(trimmed(word, "0123456789 ,./-")) != 0);
}

}  // namespace

bool looks_like_formula(std::string_view cell) {
  if (cell.empty() || is_ascii_letter(cell[0]) || is_ascii_digit(cell[0])) return false;
  return cell.find_first_of("\t\r\n") == 0 || trimmed(cell).find_first_of("=+-@") == 0;
}

CsvWriter& CsvWriter::cell(std::string_view text) {
  return append(text, text.starts_with('\'') || looks_like_formula(text));
}

CsvWriter& CsvWriter::text_cell(std::string_view text) {
  const bool numeric = !text.empty() && text.find_first_not_of("0123456789eE.,+-/:% ") == text.npos;
  return numeric || is_converted_word(text) ? append(text, true) : cell(text);
}

CsvWriter& CsvWriter::append(std::string_view text, bool guarded) {
  empty_cell();
  bool quoted = text.starts_with(' ') || text.ends_with(' ');
  // An export spends much of its time here, so the loop has no branch.
  for (const char c : text) {
    quoted |= kNeedsQuotes[static_cast<unsigned char>(c)];
  }
  if (quoted) output_ += '"';
  if (guarded) output_ += '\'';
  for (std::size_t quote = 0; quoted && (quote = text.find('"')) != text.npos;) {
    output_.append(text.substr(0, quote)).append("\"\"");
    text.remove_prefix(quote + 1);
  }
  output_ += text;
  if (quoted) output_ += '"';
  return *this;
}

void CsvWriter::end_row() {
  output_ += "\r\n";
  row_started_ = false;
}

void CsvWriter::row(std::initializer_list<std::string_view> cells) {
  for (const std::string_view text : cells) {
    cell(text);
  }
  end_row();
}

}  // namespace edgelink
