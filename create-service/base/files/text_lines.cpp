#include "create-service/base/files/text_lines.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <utility>

#include "common/text.hpp"
#include "common/utf8.hpp"
#include "create-service/base/files/cells.hpp"

namespace edgelink {
namespace {

constexpr std::size_t kEncodingSampleLines = 200;
constexpr std::size_t kMaxPeekedBytes = 1024 * 1024;

TextLine owned_line(const Line& line) {
  std::string_view text = line.text;
  if (line.number == 1 && text.starts_with(kUtf8Mark)) text.remove_prefix(kUtf8Mark.size());
  return {std::string(text), line.number, line.too_long, line.break_before};
}

// Well-formed UTF-8 characters count for it, stray bytes against.
long evidence_of_utf8(std::string_view text) {
  long evidence = 0;
  while (!text.empty()) {
    const std::size_t length = utf8_sequence_length(text);
    if (length != 1) evidence += length == 0 ? -1 : 1;
    text.remove_prefix(std::max<std::size_t>(length, 1));
  }
  return evidence;
}

// Any bytes decode as Windows-1252. Other scripts give themselves away by long runs of accented
// letters, and DOS and Mac code pages by symbols inside words.
bool reads_as_western(std::string_view text) {
  constexpr std::string_view kUnassigned = "\x81\x8D\x8F\x90\x9D";
  constexpr std::string_view kNeverInWords =
      "\x82\x83\x86\x87\x88\x89\x8B\x98\x9B\xA4\xA6\xA8\xAC\xAF\xB1\xB6\xB8\xB9\xBC\xBD\xBE";
  std::size_t run = 0;
  for (std::size_t i = 0; i < text.size(); ++i) {
    const auto byte = static_cast<unsigned char>(text[i]);
    if (byte < 0x80 || byte == 0xA0) {
      run = 0;
      continue;
    }
    if (++run == 4 || kUnassigned.find(text[i]) != text.npos) return false;
    const bool after_letter = i > 0 && is_ascii_letter(text[i - 1]);
    if (after_letter && kNeverInWords.find(text[i]) != text.npos) return false;
  }
  return true;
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

bool TextLines::read_ahead() {
  const std::optional<Line> read = reader_.next();
  if (!read) return false;
  TextLine line = owned_line(*read);
  if (!encoding_chosen_ && !is_ascii(line.text)) {
    choose_encoding(std::move(line));
  } else {
    decode(line);
    ahead_.push_back(std::move(line));
  }
  return true;
}

// One title cut in the middle of a character must not turn a whole UTF-8 file into Windows-1252.
void TextLines::choose_encoding(TextLine first) {
  const std::size_t start = ahead_.size();
  long evidence = evidence_of_utf8(first.text);
  ahead_.push_back(std::move(first));
  while (ahead_.size() - start < kEncodingSampleLines) {
    const std::optional<Line> read = reader_.next();
    if (!read) break;
    ahead_.push_back(owned_line(*read));
    evidence += evidence_of_utf8(read->text);
  }
  encoding_chosen_ = true;
  if (evidence < 0) from_windows_1252_.emplace("WINDOWS-1252");
  for (std::size_t i = start; i < ahead_.size(); ++i) {
    decode(ahead_[i]);
  }
}

void TextLines::decode(TextLine& line) {
  if (!from_windows_1252_ || is_ascii(line.text)) return;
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
  std::string decoded;
  from_windows_1252_->append(line.text, decoded);
  line.text = std::move(decoded);
  warnings_.add({"encoding"}, fmt::format("the file is not UTF-8 and was read as Windows-1252, so "
                                          "line {} has {}. If that is wrong, pass --encoding",
                                          line.number, quoted_cell(accented_part(line.text))));
}

}  // namespace edgelink
