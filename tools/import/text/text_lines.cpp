#include "tools/import/text/text_lines.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <utility>

#include "common/text.hpp"
#include "common/utf8.hpp"
#include "create-service/base/words.hpp"

namespace edgelink {
namespace {

constexpr std::size_t kMaxPeekedBytes = 8 * 1024 * 1024;

constexpr std::array<std::pair<std::string_view, const char*>, 7> kBinaryFiles{
    {{"PK\3\4", "a workbook or ZIP archive: save or extract it as CSV"},
     {"\xD0\xCF\x11\xE0", "an Excel workbook: save it as CSV"},
     {"BZh91AY", "packed with bzip2: pipe it through bzcat"},
     {"\xFD\x37zXZ", "packed with xz: pipe it through xzcat"},
     {"\x28\xB5\x2F\xFD", "packed with zstd: pipe it through zstdcat"},
     {"SQLite format 3", "a SQLite database: export its table of links as CSV"},
     {"PGDMP", "a PostgreSQL dump: export its table of links as CSV"}}};

}  // namespace

TextLines::TextLines(ByteSource& source, const std::string& encoding)
    : decoder_(source, encoding),
      reader_(decoder_, kMaxRowBytes),
      encoding_is_named_(!encoding.empty()) {
  const std::string_view start = reader_.peek_start().substr(0, 64);
  for (const auto& [signature, what] : kBinaryFiles) {
    if (start.starts_with(signature)) throw InputError(std::string("the file is ") + what);
  }
  if (std::ranges::count(start, '\0') >= 8) {
    throw InputError(
        "the file is not UTF-8, and has no byte-order mark. Try --encoding utf-16le or --encoding "
        "utf-16be");
  }
}

void TextLines::require_utf8(std::string_view text, std::uint64_t line) const {
  if (encoding_is_named_ || is_ascii(text) || is_utf8(text)) return;
  throw InputError(fmt::format(
      "line {} is not UTF-8. Name the file's encoding: --encoding windows-1252 for Western Europe "
      "and the Americas, windows-1250 for Central Europe, windows-1251, shift_jis, gbk or "
      "macintosh; or utf-8 if only a few characters are broken",
      line));
}

bool TextLines::next(Line& line) {
  if (ahead_.empty() && !read_ahead()) return false;
  line = std::move(ahead_.front());
  ahead_.pop_front();
  return true;
}

std::vector<Line> TextLines::peek(std::size_t count) {
  std::vector<Line> lines;
  for (std::size_t i = 0, bytes = 0; lines.size() < count && bytes < kMaxPeekedBytes; ++i) {
    if (i == ahead_.size() && !read_ahead()) break;
    if (!trimmed(ahead_[i].text).empty()) lines.push_back(ahead_[i]);
    bytes += sizeof(Line) + ahead_[i].text.size();
  }
  return lines;
}

bool TextLines::read_ahead() {
  const Line* const line = reader_.next();
  if (line == nullptr) return false;
  if (!line->too_long) require_utf8(line->text, line->number);
  ahead_.push_back(*line);
  return true;
}

}  // namespace edgelink
