#include "create-service/base/files/text_lines.hpp"

#include <fmt/core.h>
#include <unicode/unistr.h>

#include <algorithm>
#include <utility>

#include "common/text.hpp"
#include "common/utf8.hpp"
#include "create-service/base/files/cells.hpp"

namespace edgelink {
namespace {

constexpr std::size_t kEncodingSampleLines = 200;
constexpr std::size_t kMaxPeekedBytes = 1024 * 1024;

// One title that was cut in the middle of a character must not turn a UTF-8 file into Windows-1252.
// ICU's detector cannot be asked: it wants ten good characters for each bad one.
bool is_mostly_utf8(std::string_view text) {
  const icu::UnicodeString decoded = icu::UnicodeString::fromUTF8(text);
  const std::u16string_view units(decoded.getBuffer(), static_cast<std::size_t>(decoded.length()));
  return std::ranges::count(units, u'\uFFFD') * 2 <=
         std::ranges::count_if(units, [](char16_t unit) { return unit >= 0x80; });
}

// Any bytes decode as Windows-1252, and a few titles among URLs are too little for ICU's detector.
// Other scripts show as long runs of accented letters, and DOS and Mac text as symbols in words.
bool reads_as_western(std::string_view text) {
  constexpr std::string_view kNeverInWords =
      "\x82\x83\x86\x87\x88\x89\x8B\x98\x9B\xA4\xA6\xA8\xAC\xAF\xB1\xB6\xB8\xB9\xBC\xBD\xBE";
  for (std::size_t i = 0, run = 0; i < text.size(); ++i) {
    run = is_ascii(text.substr(i, 1)) || text[i] == '\xA0' ? 0 : run + 1;
    const bool after_letter = i > 0 && is_ascii_letter(text[i - 1]);
    if (run == 4 || (after_letter && kNeverInWords.find(text[i]) != text.npos)) return false;
  }
  return text.find_first_of("\x81\x8D\x8F\x90\x9D") == text.npos;  // unassigned
}

// The words around the first character that is not ASCII.
std::string_view accented_part(std::string_view text) {
  std::size_t at = 0;
  while (at < text.size() && is_ascii(text.substr(at, 1))) {
    ++at;
  }
  text.remove_prefix(text.find_last_of(",;\t\"/ ", at) + 1);
  return text.substr(0, text.find_first_of(",;\t\""));
}

}  // namespace

TextLines::TextLines(ByteSource& source, const std::string& encoding, Warnings& warnings)
    : transcoder_(source, encoding),
      reader_(transcoder_, kMaxRowBytes),
      warnings_(warnings),
      encoding_chosen_(transcoder_.knows_encoding()) {}

bool TextLines::next(TextLine& line) {
  if (ahead_.empty() && !read_ahead()) return false;
  line = std::move(ahead_.front());
  ahead_.pop_front();
  return true;
}

std::vector<TextLine> TextLines::peek(std::size_t count) {
  std::vector<TextLine> lines;
  for (std::size_t i = 0, bytes = 0; lines.size() < count && bytes < kMaxPeekedBytes; ++i) {
    if (i == ahead_.size() && !read_ahead()) break;
    if (!trimmed(ahead_[i].text).empty()) lines.push_back(ahead_[i]);
    bytes += sizeof(TextLine) + ahead_[i].text.size();
  }
  return lines;
}

bool TextLines::read_line() {
  std::optional<Line> line = reader_.next();
  if (!line) return false;
  if (line->number == 1 && line->text.starts_with(kUtf8Mark)) line->text.remove_prefix(3);
  ahead_.push_back({std::string(line->text), line->number, line->too_long, line->break_before});
  return true;
}

// ASCII is the same in both encodings, so the choice waits for the first line that is not.
bool TextLines::read_ahead() {
  const std::size_t start = ahead_.size();
  if (!read_line()) return false;
  if (!encoding_chosen_ && !is_ascii(ahead_.back().text)) {
    std::string sample = ahead_.back().text;
    while (ahead_.size() - start < kEncodingSampleLines && read_line()) {
      sample.append(1, '\n').append(ahead_.back().text);
    }
    encoding_chosen_ = true;
    is_windows_1252_ = !is_mostly_utf8(sample);
  }
  for (std::size_t i = start; is_windows_1252_ && i < ahead_.size(); ++i) {
    decode(ahead_[i]);
  }
  return true;
}

void TextLines::decode(TextLine& line) {
  if (is_ascii(line.text)) return;
  if (is_utf8(line.text)) {
    warnings_.add({"mixed encodings"},
                  fmt::format("line {} could be UTF-8, unlike others, and was read as that, so it "
                              "has {}. If that is wrong, pass --encoding windows-1252",
                              line.number, quoted_cell(accented_part(line.text))));
    return;
  }
  if (!reads_as_western(line.text)) {
    throw InputError(fmt::format(
        "line {} is not UTF-8, and does not read as Western text. Name the file's "
        "encoding, as in --encoding windows-1252, windows-1251, shift_jis, gbk or macintosh",
        line.number));
  }
  const icu::UnicodeString decoded(line.text.data(), static_cast<std::int32_t>(line.text.size()),
                                   "windows-1252");
  line.text.clear();
  decoded.toUTF8String(line.text);
  warnings_.add({"encoding"}, fmt::format("the file is not UTF-8 and was read as Windows-1252, so "
                                          "line {} has {}. If that is wrong, pass --encoding",
                                          line.number, quoted_cell(accented_part(line.text))));
}

}  // namespace edgelink
