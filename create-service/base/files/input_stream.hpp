#pragma once

#include <atomic>
#include <cstddef>
#include <cstdint>
#include <cstdio>
#include <memory>
#include <optional>
#include <span>
#include <stdexcept>
#include <string>
#include <string_view>

namespace edgelink {

// A file that cannot be read, or not without guessing. The message is for the user.
class InputError : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

class ByteSource {
 public:
  virtual ~ByteSource() = default;
  // Fills some of `buffer` and says how much. 0 is the end.
  virtual std::size_t read(std::span<char> buffer) = 0;
};

// A file, or standard input for "-", unpacked if it is gzipped. Throws InputError, also for gzip
// data that is damaged or cut short.
class InputStream final : public ByteSource {
 public:
  // Damage shows only at the end of gzip data, after garbled lines. Whoever stores what it reads
  // must have it checked first, for which a pipe's data is kept in a temporary file.
  enum class GzipCheck { kAtItsEnd, kFirst };

  explicit InputStream(const std::string& path, GzipCheck check = GzipCheck::kAtItsEnd);
  ~InputStream() override;
  InputStream(const InputStream&) = delete;
  InputStream& operator=(const InputStream&) = delete;

  std::size_t read(std::span<char> buffer) override;

  // The path, or "standard input".
  const std::string& name() const { return name_; }
  // Both count the file as stored, before unpacking. A pipe has no total. Any thread may ask.
  std::uint64_t bytes_read() const { return bytes_read_.load(std::memory_order_relaxed); }
  std::optional<std::uint64_t> total_bytes() const { return total_bytes_; }

 private:
  struct Gzip;
  using File = std::unique_ptr<std::FILE, int (*)(std::FILE*)>;

  std::size_t read_stored(std::span<char> buffer);
  void check_gzip();

  std::string name_;
  File file_;
  std::optional<std::uint64_t> total_bytes_;
  std::atomic<std::uint64_t> bytes_read_ = 0;
  std::unique_ptr<Gzip> gzip_;
};

struct Line {
  std::string text;  // without its line end
  std::uint64_t number = 0;
  bool too_long = false;          // `text` is only the line's start
  std::string_view break_before;  // how the previous line ended; static storage
  bool is_unended = false;        // the input ends in it, and so may have been cut there
};

// Splits at LF, CRLF or CR, in memory bounded by `max_line_bytes`.
//   InputStream input(path);
//   LineReader lines(input);
//   while (const auto line = lines.next()) ...
class LineReader {
 public:
  explicit LineReader(ByteSource& source, std::size_t max_line_bytes = 64 * 1024);

  // Null at the end. The next call overwrites the line.
  Line* next();

  // The first 64 KiB, which stay unread. Call it before anything else.
  std::string_view peek_start();
  // Instead of lines, for text that has no limit on their length. Empty at the end.
  std::string_view next_block();

 private:
  bool refill();
  std::size_t find_line_end();

  ByteSource& source_;
  std::size_t max_line_bytes_;
  std::string buffer_;
  std::size_t start_ = 0;  // buffer_[start_, end_) is unread
  std::size_t end_ = 0;
  std::size_t no_lf_before_ = 0;  // spares a file of CR-ended lines a search to the buffer's end
  Line line_;
  bool after_cr_ = false;
};

}  // namespace edgelink
