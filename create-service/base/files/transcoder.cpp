#include "create-service/base/files/transcoder.hpp"

#include <algorithm>
#include <array>
#include <cerrno>
#include <cstdint>
#include <utility>

#include "common/text.hpp"

namespace edgelink {
namespace {

using namespace std::string_view_literals;

using Signature = std::pair<std::string_view, const char*>;

constexpr std::array<Signature, 5> kByteOrderMarks{{{"\xFF\xFE\0\0"sv, "UTF-32LE"},
                                                    {"\0\0\xFE\xFF"sv, "UTF-32BE"},
                                                    {"\xFF\xFE", "UTF-16LE"},
                                                    {"\xFE\xFF", "UTF-16BE"},
                                                    {"\xEF\xBB\xBF", "UTF-8"}}};

constexpr std::array<Signature, 7> kBinaryFiles{
    {{"PK\3\4", "a workbook or ZIP archive: save or extract it as CSV"},
     {"\xD0\xCF\x11\xE0", "an Excel workbook: save it as CSV"},
     {"BZh91AY", "packed with bzip2: pipe it through bzcat"},
     {"\xFD\x37zXZ", "packed with xz: pipe it through xzcat"},
     {"\x28\xB5\x2F\xFD", "packed with zstd: pipe it through zstdcat"},
     {"SQLite format 3", "a SQLite database: export its table of links as CSV"},
     {"PGDMP", "a PostgreSQL dump: export its table of links as CSV"}}};

constexpr std::size_t kSignatureBytes = 64;

std::string encoding_shown_by(std::string_view start) {
  for (const auto& [mark, encoding] : kByteOrderMarks) {
    if (start.starts_with(mark)) return encoding;
  }
  std::array<std::size_t, 2> nuls{};
  for (std::size_t i = 0; i < start.size(); ++i) {
    if (start[i] == '\0') ++nuls[i % 2];
  }
  if (std::max(nuls[0], nuls[1]) <= start.size() / 4) return {};
  return nuls[1] > nuls[0] ? "UTF-16LE" : "UTF-16BE";
}

}  // namespace

Converter::Converter(const std::string& encoding) : handle_(iconv_open("UTF-8", encoding.c_str())) {
  if (reinterpret_cast<std::intptr_t>(handle_) == -1) {
    throw InputError("--encoding " + encoding + " is unknown: `iconv -l` lists the names");
  }
  if (ascii_lower(encoding).starts_with("utf-16")) unit_bytes_ = 2;
  if (ascii_lower(encoding).starts_with("utf-32")) unit_bytes_ = 4;
}

std::size_t Converter::append(std::string_view input, std::string& output) {
  char* next = const_cast<char*>(input.data());  // iconv does not write to it
  std::size_t left = input.size();
  while (left > 0) {
    std::array<char, 4096> block{};
    char* end = block.data();
    std::size_t room = block.size();
    const bool failed = iconv(handle_, &next, &left, &end, &room) == static_cast<std::size_t>(-1);
    const int cause = failed ? errno : 0;
    output.append(block.data(), end);
    if (cause == EINVAL) break;
    if (cause == EILSEQ) {
      output += '\xFF';
      const std::size_t skipped = std::min(unit_bytes_, left);
      next += skipped;
      left -= skipped;
    }
  }
  return input.size() - left;
}

Transcoder::Transcoder(ByteSource& source, const std::string& encoding) : source_(source) {
  while (undecoded_.size() < kSignatureBytes && read_more()) {
  }
  for (const auto& [signature, what] : kBinaryFiles) {
    if (undecoded_.starts_with(signature)) throw InputError(std::string("the file is ") + what);
  }
  const std::string name =
      encoding.empty() ? encoding_shown_by(std::string_view(undecoded_).substr(0, kSignatureBytes))
                       : encoding;
  knows_encoding_ = !name.empty();
  if (knows_encoding_ && ascii_lower(name) != "utf-8") converter_.emplace(name);
}

bool Transcoder::read_more() {
  if (ended_) return false;
  std::array<char, 16 * 1024> block{};
  const std::size_t size = source_.read(block);
  undecoded_.append(block.data(), size);
  ended_ = size == 0;
  return !ended_;
}

std::size_t Transcoder::read(std::span<char> buffer) {
  if (!converter_) {
    if (!undecoded_.empty()) decoded_ = std::exchange(undecoded_, {});
    if (decoded_.empty()) return ended_ ? 0 : source_.read(buffer);
  }
  while (decoded_.empty()) {
    undecoded_.erase(0, converter_->append(undecoded_, decoded_));
    if (decoded_.empty() && !read_more()) {
      if (undecoded_.empty()) return 0;
      undecoded_.clear();
      decoded_ = "\xFF";
    }
  }
  const std::size_t size = decoded_.copy(buffer.data(), buffer.size());
  decoded_.erase(0, size);
  return size;
}

}  // namespace edgelink
