#include "create-service/base/files/transcoder.hpp"

#include <unicode/ucnv_cb.h>
#include <unicode/ucsdet.h>

#include <utility>

#include "common/text.hpp"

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

// By its byte-order mark, or by the NULs of UTF-16. ICU gives any bytes a confidence of 10 in that.
std::string unicode_form(const std::string& start) {
  UErrorCode error = U_ZERO_ERROR;
  const auto size = static_cast<std::int32_t>(start.size());
  if (const char* marked = ucnv_detectUnicodeSignature(start.data(), size, nullptr, &error)) {
    return marked;
  }
  const icu::LocalUCharsetDetectorPointer detector(ucsdet_open(&error));
  ucsdet_setText(detector.getAlias(), start.data(), size, &error);
  const UCharsetMatch* const match = ucsdet_detect(detector.getAlias(), &error);
  if (match == nullptr || ucsdet_getConfidence(match, &error) <= 20) return {};
  const std::string name = ucsdet_getName(match, &error);
  return name.starts_with("UTF-16") ? name : "";
}

// A lone surrogate has no UTF-8 form, so the second converter writes its substitute for it.
void write_lone_surrogate(const void* /*context*/, UConverterToUnicodeArgs* output,
                          const char* /*bytes*/, std::int32_t /*size*/,
                          UConverterCallbackReason reason, UErrorCode* error) {
  if (reason > UCNV_IRREGULAR) return;
  *error = U_ZERO_ERROR;
  ucnv_cbToUWriteUChars(output, u"\xDC00", 1, 0, error);
}

}  // namespace

Transcoder::Transcoder(ByteSource& source, std::string encoding)
    : source_(source), encoding_(std::move(encoding)) {
  while (unread_.size() < kSignatureBytes && !ended_) {
    const std::size_t size = source_.read(std::span(block_).subspan(unread_.size()));
    unread_ = {block_.data(), unread_.size() + size};
    ended_ = size == 0;
  }
  for (const auto& [signature, what] : kBinaryFiles) {
    if (unread_.starts_with(signature)) throw InputError(std::string("the file is ") + what);
  }
  // What was found also completes a name that leaves the byte order open, such as utf-16.
  const std::string found = unicode_form(std::string(unread_.substr(0, kSignatureBytes)));
  if (ascii_lower(found).starts_with(ascii_lower(encoding_))) encoding_ = found;
  if (encoding_.empty() || ucnv_compareNames(encoding_.c_str(), "UTF-8") == 0) return;
  UErrorCode error = U_ZERO_ERROR;
  from_.adoptInstead(ucnv_open(encoding_.c_str(), &error));
  to_.adoptInstead(ucnv_open("UTF-8", &error));
  ucnv_setToUCallBack(from_.getAlias(), write_lone_surrogate, nullptr, nullptr, nullptr, &error);
  ucnv_setSubstChars(to_.getAlias(), "\xFF", 1, &error);
  if (error > U_ZERO_ERROR) {
    throw InputError("--encoding " + encoding_ + " is unknown: use a name such as windows-1251");
  }
}

std::size_t Transcoder::read(std::span<char> buffer) {
  for (char* end = buffer.data();;) {
    const char* next = unread_.data();
    if (from_.isNull()) {
      end += unread_.copy(end, buffer.size());
      next += end - buffer.data();
    } else {
      UErrorCode error = U_ZERO_ERROR;  // with both substitutes set, only "the buffer is full"
      ucnv_convertEx(to_.getAlias(), from_.getAlias(), &end, end + buffer.size(), &next,
                     next + unread_.size(), pivot_.data(), &pivot_start_, &pivot_end_,
                     pivot_.data() + pivot_.size(), 0, static_cast<UBool>(ended_), &error);
    }
    unread_.remove_prefix(static_cast<std::size_t>(next - unread_.data()));
    if (end != buffer.data() || ended_) return static_cast<std::size_t>(end - buffer.data());
    unread_ = {block_.data(), source_.read(block_)};
    ended_ = unread_.empty();
  }
}

}  // namespace edgelink
