#pragma once

#include <cstdint>
#include <deque>
#include <string>
#include <string_view>
#include <vector>

#include "create-service/base/files/input_stream.hpp"
#include "create-service/base/files/transcoder.hpp"
#include "create-service/base/files/warnings.hpp"

namespace edgelink {

// The limit on a row, however many lines it has.
inline constexpr std::size_t kMaxRowBytes = 128 * 1024;
inline constexpr const char* kRowTooLong = "the row is longer than 128 KiB";
inline constexpr std::string_view kUtf8Mark = "\xEF\xBB\xBF";

struct TextLine {
  std::string text;
  std::uint64_t number = 0;
  bool too_long = false;
  std::string_view break_before;
};

// A file's lines in UTF-8, with lookahead. A file that names no encoding is UTF-8, or else
// Windows-1252 if it reads as Western text; otherwise InputError asks for --encoding.
class TextLines {
 public:
  TextLines(ByteSource& source, const std::string& encoding, Warnings& warnings);

  bool next(TextLine& line);
  // The next call to next() returns it.
  void put_back(TextLine line) { ahead_.push_front(std::move(line)); }
  // Up to `count` of the coming lines that are not blank, which stay unread.
  std::vector<TextLine> peek(std::size_t count);

  // For a format that is not read by lines. Its bytes are never taken for Windows-1252.
  LineReader& bytes() { return reader_; }

 private:
  bool read_line();
  bool read_ahead();
  void decode(TextLine& line);

  Transcoder transcoder_;
  LineReader reader_;
  Warnings& warnings_;
  std::deque<TextLine> ahead_;
  bool encoding_chosen_;
  bool is_windows_1252_ = false;
};

}  // namespace edgelink
