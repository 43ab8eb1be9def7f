#include "create-service/base/files/transcoder.hpp"

#include <unicode/ucnv.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <cstdint>
#include <string_view>
#include <utility>

#include "common/text.hpp"
#include "create-service/base/files/cells.hpp"

namespace edgelink {
namespace {

constexpr std::array<std::pair<std::string_view, const char*>, 7> kBinaryFiles{
    {{"PK\3\4", "a workbook or ZIP archive: save or extract it as CSV"},
     {"\xD0\xCF\x11\xE0", "an Excel workbook: save it as CSV"},
     {"BZh91AY", "packed with bzip2: pipe it through bzcat"},
     {"\xFD\x37zXZ", "packed with xz: pipe it through xzcat"},
     {"\x28\xB5\x2F\xFD", "packed with zstd: pipe it through zstdcat"},
     {"SQLite format 3", "a SQLite database: export its table of links as CSV"},
     {"PGDMP", "a PostgreSQL dump: export its table of links as CSV"}}};

constexpr std::size_t kSignatureBytes = 64;

// By its byte-order mark, or by the NUL that UTF-16 gives each ASCII character. ICU's detector
// reads only 15 characters, so it would miss a file that opens with a title in another script.
std::string unicode_form(const std::string& start) {
  UErrorCode error = U_ZERO_ERROR;
  const auto size = static_cast<std::int32_t>(start.size());
  const char* marked = ucnv_detectUnicodeSignature(start.data(), size, nullptr, &error);
  if (marked != nullptr && is_one_of(marked, "UTF-8 UTF-16LE UTF-16BE UTF-32LE UTF-32BE")) {
    return marked;
  }
  std::array<std::size_t, 2> nuls{};
  for (std::size_t i = 0; i < start.size(); ++i) {
    if (start[i] == '\0') ++nuls[i % 2];
  }
  if (std::max(nuls[0], nuls[1]) <= start.size() / 4) return {};
  return nuls[1] > nuls[0] ? "UTF-16LE" : "UTF-16BE";
}

using Block = std::array<char, 16 * 1024>;

}  // namespace

Transcoder::Transcoder(ByteSource& source, std::string encoding)
    : source_(source), encoding_(std::move(encoding)) {
  while (unread_.size() < kSignatureBytes && read_more()) {
  }
  for (const auto& [signature, what] : kBinaryFiles) {
    if (unread_.starts_with(signature)) throw InputError(std::string("the file is ") + what);
  }
  // What was found also completes a name that leaves the byte order open, such as utf-16.
  const std::string found = unicode_form(unread_.substr(0, kSignatureBytes));
  if (ascii_lower(found).starts_with(ascii_lower(encoding_))) encoding_ = found;
  const std::string name = ascii_lower(encoding_);
  if (name.empty() || name == "utf-8") return;
  iconv_t converter = iconv_open("UTF-8", encoding_.c_str());
  if (reinterpret_cast<std::intptr_t>(converter) == -1) {
    throw InputError("--encoding " + encoding_ + " is unknown: `iconv -l` lists the names");
  }
  converter_.reset(converter);
  if (name.starts_with("utf-16")) unit_bytes_ = 2;
  if (name.starts_with("utf-32")) unit_bytes_ = 4;
}

bool Transcoder::read_more() {
  if (ended_) return false;
  Block block;
  const std::size_t size = source_.read(block);
  unread_.append(block.data(), size);
  ended_ = size == 0;
  return !ended_;
}

// Leaves unread only the start of a character whose rest has yet to come.
void Transcoder::convert() {
  char* next = unread_.data();
  std::size_t left = unread_.size();
  for (int cause = 0; left > 0 && cause != EINVAL;) {
    Block block;
    char* end = block.data();
    std::size_t room = block.size();
    cause = iconv(converter_.get(), &next, &left, &end, &room) == SIZE_MAX ? errno : 0;
    converted_.append(block.data(), end);
    if (cause != EILSEQ) continue;
    converted_ += '\xFF';
    const std::size_t skipped = std::min(unit_bytes_, left);
    next += skipped;
    left -= skipped;
  }
  unread_.erase(0, unread_.size() - left);
}

// In code pages where an accent may follow its letter, iconv holds the last letter back until it is
// told that the input has ended.
void Transcoder::finish() {
  Block block;
  char* end = block.data();
  std::size_t room = block.size();
  iconv(converter_.get(), nullptr, nullptr, &end, &room);
  converted_.append(block.data(), end);
  if (!std::exchange(unread_, {}).empty()) converted_ += '\xFF';
}

std::size_t Transcoder::read(std::span<char> buffer) {
  if (!converter_ && unread_.empty()) return ended_ ? 0 : source_.read(buffer);
  while (converter_ && converted_.empty()) {
    convert();
    if (!converted_.empty() || read_more()) continue;
    finish();
    break;
  }
  std::string& text = converter_ ? converted_ : unread_;
  const std::size_t size = text.copy(buffer.data(), buffer.size());
  text.erase(0, size);
  return size;
}

}  // namespace edgelink
