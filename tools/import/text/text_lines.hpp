#pragma once

#include <cstdint>
#include <deque>
#include <string>
#include <string_view>
#include <vector>

#include "create-service/base/files/decoder.hpp"

namespace edgelink {

// The limit on a row, however many lines it has.
inline constexpr std::size_t kMaxRowBytes = 128 * 1024;
inline constexpr const char* kRowTooLong = "the row is longer than 128 KiB";
inline constexpr std::string_view kUtf8Mark = "\xEF\xBB\xBF";

// A file's lines in UTF-8, with lookahead. Throws InputError.
class TextLines {
 public:
  TextLines(ByteSource& source, const std::string& encoding);

  bool next(Line& line);
  // The next call to next() returns it.
  void put_back(Line line) { ahead_.push_front(std::move(line)); }
  // Up to `count` of the coming lines that are not blank, which stay unread. It looks 8 MiB ahead
  // at most.
  std::vector<Line> peek(std::size_t count);

  // For a format that is not read by lines, which must call require_utf8() on what it uses.
  LineReader& bytes() { return reader_; }
  // Once the user has named the encoding, a broken character costs only its own value.
  void require_utf8(std::string_view text, std::uint64_t line) const;

 private:
  bool read_ahead();

  Decoder decoder_;
  LineReader reader_;
  std::deque<Line> ahead_;
  bool encoding_is_named_;
};

}  // namespace edgelink
