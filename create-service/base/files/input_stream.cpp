#include "create-service/base/files/input_stream.hpp"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>
#include <zlib.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <new>
#include <utility>

namespace edgelink {
namespace {

constexpr std::size_t kReadBytes = 64 * 1024;

}  // namespace

struct InputStream::Gzip {
  Gzip() {
    if (inflateInit2(&stream, MAX_WBITS + 16) != Z_OK) throw std::bad_alloc();
  }
  ~Gzip() { inflateEnd(&stream); }
  Gzip(const Gzip&) = delete;
  Gzip& operator=(const Gzip&) = delete;

  z_stream stream{};
  std::array<char, kReadBytes> packed{};
  bool between_members = false;
};

InputStream::InputStream(const std::string& path, GzipCheck check)
    : name_(path == "-" ? "standard input" : path),
      descriptor_(path == "-" ? ::fcntl(STDIN_FILENO, F_DUPFD_CLOEXEC, 0)
                              : ::open(path.c_str(), O_RDONLY | O_CLOEXEC)),
      check_(check) {
  if (descriptor_ < 0) throw InputError("cannot read " + name_ + ": " + std::strerror(errno));
  struct stat status{};
  if (::fstat(descriptor_, &status) == 0 && S_ISREG(status.st_mode)) total_bytes_ = status.st_size;
}

InputStream::~InputStream() {
  ::close(descriptor_);
}

std::size_t InputStream::read(std::span<char> buffer) {
  if (!first_bytes_) detect_gzip();
  return gzip_ ? unpack(buffer) : read_stored(buffer);
}

void InputStream::detect_gzip() {
  std::string first;
  char byte = 0;
  while (first.size() < 2 && read_stored({&byte, 1}) == 1) {
    first += byte;
  }
  first_bytes_ = first;
  if (first != "\x1f\x8b") return;
  if (check_ == GzipCheck::kFirst) check_gzip();
  gzip_ = std::make_unique<Gzip>();
}

// Unpacks everything, and goes back to where it was.
void InputStream::check_gzip() {
  if (!total_bytes_) spool();
  const std::string held = first_bytes_.value_or("");
  const off_t position = ::lseek(descriptor_, 0, SEEK_CUR);
  gzip_ = std::make_unique<Gzip>();
  for (std::string unpacked(kReadBytes, '\0'); unpack(unpacked) > 0;) {
    continue;
  }
  if (::lseek(descriptor_, position, SEEK_SET) < 0) {
    throw InputError("cannot read " + name_ + " again: " + std::strerror(errno));
  }
  first_bytes_ = held;
  bytes_read_ = held.size();
}

void InputStream::spool() {
  const char* const folder = std::getenv("TMPDIR");
  std::string path = std::string(folder != nullptr ? folder : "/tmp") + "/edgelink-XXXXXX";
  const auto failure = [&] {
    return InputError("cannot keep " + name_ + " in " + path + " to check its gzip data: " +
                      std::strerror(errno) + ". Set TMPDIR, or name a file");
  };
  const std::unique_ptr<std::FILE, int (*)(std::FILE*)> copy(
      ::fdopen(::mkostemp(path.data(), O_CLOEXEC), "w+"), std::fclose);
  if (!copy) throw failure();
  ::unlink(path.c_str());
  std::string block(kReadBytes, '\0');
  while (const std::size_t size = read_stored(block)) {
    if (std::fwrite(block.data(), 1, size, copy.get()) != size) throw failure();
  }
  if (std::fflush(copy.get()) != 0 || ::lseek(::fileno(copy.get()), 0, SEEK_SET) != 0 ||
      ::dup3(::fileno(copy.get()), descriptor_, O_CLOEXEC) < 0) {
    throw failure();
  }
}

std::size_t InputStream::read_stored(std::span<char> buffer) {
  if (first_bytes_ && !first_bytes_->empty()) {
    const std::size_t size = first_bytes_->copy(buffer.data(), buffer.size());
    first_bytes_->erase(0, size);
    return size;
  }
  for (;;) {
    const ssize_t size = ::read(descriptor_, buffer.data(), buffer.size());
    if (size >= 0) {
      bytes_read_.fetch_add(static_cast<std::uint64_t>(size), std::memory_order_relaxed);
      return static_cast<std::size_t>(size);
    }
    if (errno != EINTR) throw InputError("cannot read " + name_ + ": " + std::strerror(errno));
  }
}

std::size_t InputStream::unpack(std::span<char> buffer) {
  z_stream& stream = gzip_->stream;
  const auto room = static_cast<uInt>(std::min<std::size_t>(buffer.size(), 1U << 30));
  stream.next_out = reinterpret_cast<Bytef*>(buffer.data());
  stream.avail_out = room;
  while (room > 0 && stream.avail_out == room) {
    if (stream.avail_in == 0) {
      stream.next_in = reinterpret_cast<Bytef*>(gzip_->packed.data());
      stream.avail_in = static_cast<uInt>(read_stored(gzip_->packed));
      if (stream.avail_in == 0 && gzip_->between_members) break;
    }
    const int result = inflate(&stream, Z_NO_FLUSH);
    if (result == Z_BUF_ERROR) throw InputError(name_ + " is cut short: its gzip data has no end");
    if (result != Z_OK && result != Z_STREAM_END) {
      throw InputError(name_ + " has damaged gzip data");
    }
    // `cat a.gz b.gz` is a gzip file too.
    gzip_->between_members = result == Z_STREAM_END;
    if (gzip_->between_members) inflateReset(&stream);
  }
  return room - stream.avail_out;
}

LineReader::LineReader(ByteSource& source, std::size_t max_line_bytes)
    : source_(source), max_line_bytes_(max_line_bytes), buffer_(kReadBytes, '\0') {}

bool LineReader::refill() {
  start_ = no_lf_before_ = 0;
  end_ = source_.read(buffer_);
  return end_ > 0;
}

// Returns end_ if the buffer holds no line end.
std::size_t LineReader::find_line_end() {
  const std::string_view filled(buffer_.data(), end_);
  no_lf_before_ = std::min(filled.find('\n', std::max(start_, no_lf_before_)), end_);
  return std::min(filled.substr(0, no_lf_before_).find('\r', start_), no_lf_before_);
}

std::optional<Line> LineReader::next() {
  const auto bounded = [this](std::string_view text) {
    return Line{text.substr(0, max_line_bytes_), ++number_, text.size() > max_line_bytes_,
                std::exchange(last_break_, after_cr_ ? "\r" : "\n")};
  };
  spanning_.clear();
  while (start_ < end_ || refill()) {
    if (after_cr_ && buffer_[start_] == '\n') {
      ++start_;
      last_break_ = "\r\n";
    }
    const std::size_t stop = find_line_end();
    const std::string_view piece(buffer_.data() + start_, stop - start_);
    const bool complete = stop < end_;
    after_cr_ = complete && buffer_[stop] == '\r';
    start_ = complete ? stop + 1 : end_;
    if (complete && spanning_.empty()) return bounded(piece);
    spanning_.append(piece.substr(0, max_line_bytes_ + 1 - spanning_.size()));
    if (complete) return bounded(spanning_);
  }
  if (spanning_.empty()) return std::nullopt;
  return bounded(spanning_);
}

}  // namespace edgelink
