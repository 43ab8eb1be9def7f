#include "create-service/base/files/input_stream.hpp"
#include "create-service/base/files/progress.hpp"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <boost/iostreams/filter/gzip.hpp>
#include <cerrno>
#include <cstdlib>
#include <cstring>
#include <utility>

namespace edgelink {
namespace {

constexpr std::size_t kReadBytes = 64 * 1024;

}  // namespace

// Not zlib's gzread(), which silently skips garbage after the data. Boost's filter refuses it.
struct InputStream::Gzip {
  using char_type = char;
  using category = boost::iostreams::source_tag;

  std::streamsize read(char* data, std::streamsize room) {
    const std::size_t size = input.read_stored({data, static_cast<std::size_t>(room)});
    return size == 0 ? -1 : static_cast<std::streamsize>(size);
  }

  InputStream& input;
  boost::iostreams::gzip_decompressor filter{};
};

InputStream::InputStream(const std::string& path, GzipCheck check)
    : name_(path == "-" ? "standard input" : path),
      file_(path == "-" ? ::fdopen(::fcntl(STDIN_FILENO, F_DUPFD_CLOEXEC, 0), "r")
                        : std::fopen(path.c_str(), "re"),
            std::fclose) {
  if (!file_) throw InputError("cannot read " + name_ + ": " + std::strerror(errno));
  struct stat status{};
  if (::fstat(::fileno(file_.get()), &status) == 0 && S_ISREG(status.st_mode)) {
    total_bytes_ = status.st_size;
  }
  const int first = std::getc(file_.get());
  const int second = std::ungetc(std::getc(file_.get()), file_.get());
  std::ungetc(first, file_.get());
  if (first != 0x1F || second != 0x8B) return;
  if (check == GzipCheck::kFirst) check_gzip();
  gzip_ = std::make_unique<Gzip>(Gzip{*this});
}

InputStream::~InputStream() = default;

std::size_t InputStream::read(std::span<char> buffer) {
  if (!gzip_) return read_stored(buffer);
  try {
    return static_cast<std::size_t>(std::max<std::streamsize>(
        gzip_->filter.read(*gzip_, buffer.data(), std::ssize(buffer)), 0));
  } catch (const boost::iostreams::gzip_error&) {
    throw InputError(name_ + " is cut short, or has damaged gzip data");
  }
}

// Unpacks everything, and goes back to the start. A pipe cannot go back, so it is copied first.
void InputStream::check_gzip() {
  Progress progress;
  progress.show("Checking the gzip data");
  std::string block(kReadBytes, '\0');
  if (!total_bytes_) {
    const char* const folder = std::getenv("TMPDIR");
    std::string path = std::string(folder != nullptr ? folder : "/tmp") + "/edgelink-XXXXXX";
    File copy(::fdopen(::mkostemp(path.data(), O_CLOEXEC), "w+"), std::fclose);
    bool kept = copy && ::unlink(path.c_str()) == 0;
    for (std::size_t size = 0; kept && (size = read_stored(block)) > 0;) {
      kept = std::fwrite(block.data(), 1, size, copy.get()) == size;
    }
    if (!kept || std::fseek(copy.get(), 0, SEEK_SET) != 0) {
      throw InputError("cannot keep " + name_ + " in " + path + " to check its gzip data: " +
                       std::strerror(errno) + ". Set TMPDIR, or name a file");
    }
    file_ = std::move(copy);
  }
  const long start = std::ftell(file_.get());
  gzip_ = std::make_unique<Gzip>(Gzip{*this});
  while (read(block) > 0) {
  }
  if (std::fseek(file_.get(), start, SEEK_SET) != 0) {
    throw InputError("cannot read " + name_ + " again: " + std::strerror(errno));
  }
  bytes_read_ = 0;
}

std::size_t InputStream::read_stored(std::span<char> buffer) {
  const std::size_t size = std::fread(buffer.data(), 1, buffer.size(), file_.get());
  if (std::ferror(file_.get()) != 0) {
    throw InputError("cannot read " + name_ + ": " + std::strerror(errno));
  }
  bytes_read_.fetch_add(size, std::memory_order_relaxed);
  return size;
}

LineReader::LineReader(ByteSource& source, std::size_t max_line_bytes)
    : source_(source), max_line_bytes_(max_line_bytes), buffer_(kReadBytes, '\0') {}

bool LineReader::refill() {
  start_ = no_lf_before_ = 0;
  end_ = source_.read(buffer_);
  return end_ > 0;
}

std::string_view LineReader::peek_start() {
  for (std::size_t size = 1; size > 0 && end_ < buffer_.size(); end_ += size) {
    size = source_.read(std::span(buffer_).subspan(end_));
  }
  return {buffer_.data(), end_};
}

std::string_view LineReader::next_block() {
  if (start_ == end_) refill();
  return std::string_view(buffer_.data(), end_).substr(std::exchange(start_, end_));
}

// Returns end_ if the buffer holds no line end.
std::size_t LineReader::find_line_end() {
  const std::string_view filled(buffer_.data(), end_);
  no_lf_before_ = std::min(filled.find('\n', std::max(start_, no_lf_before_)), end_);
  return std::min(filled.substr(0, no_lf_before_).find('\r', start_), no_lf_before_);
}

Line* LineReader::next() {
  line_.text.clear();
  line_.break_before = after_cr_ ? "\r" : "\n";
  line_.is_unended = true;
  while (line_.is_unended && (start_ < end_ || refill())) {
    if (after_cr_ && buffer_[start_] == '\n') {
      ++start_;
      line_.break_before = "\r\n";
    }
    const std::size_t stop = find_line_end();
    const std::size_t room = max_line_bytes_ + 1 - line_.text.size();
    line_.text.append(buffer_, start_, std::min(stop - start_, room));
    line_.is_unended = stop == end_;
    after_cr_ = stop < end_ && buffer_[stop] == '\r';
    start_ = std::min(stop + 1, end_);
  }
  if (line_.is_unended && line_.text.empty()) return nullptr;
  ++line_.number;
  line_.too_long = line_.text.size() > max_line_bytes_;
  if (line_.too_long) line_.text.pop_back();
  return &line_;
}

}  // namespace edgelink
