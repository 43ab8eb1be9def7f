#include "create-service/base/files/decoder.hpp"

#include <fmt/core.h>
#include <unicode/ucnv.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <utility>

#include "common/text.hpp"

namespace edgelink {

Decoder::Decoder(ByteSource& source, std::string encoding)
    : source_(source), encoding_(std::move(encoding)) {
  while (bytes_.size() < 4 && read_more()) {
  }
  UErrorCode error = U_ZERO_ERROR;
  std::int32_t mark_size = 0;
  const char* const marked = ucnv_detectUnicodeSignature(
      bytes_.data(), static_cast<std::int32_t>(bytes_.size()), &mark_size, &error);
  if (marked != nullptr) encoding_ = marked;
  bytes_.erase(0, static_cast<std::size_t>(mark_size));
  if (encoding_.empty() || ascii_lower(encoding_) == "utf-8") return;
  iconv_t converter = iconv_open("UTF-8", encoding_.c_str());
  if (reinterpret_cast<std::intptr_t>(converter) == -1) {
    throw InputError("--encoding " + encoding_ + " is unknown: `iconv -l` lists the names");
  }
  converter_.reset(converter);
}

bool Decoder::read_more() {
  std::array<char, 16 * 1024> block;
  const std::size_t size = ended_ ? 0 : source_.read(block);
  bytes_.append(block.data(), size);
  ended_ = size == 0;
  return !ended_;
}

std::size_t Decoder::read(std::span<char> buffer) {
  if (!converter_) {
    if (bytes_.empty()) read_more();
    const std::size_t size = bytes_.copy(buffer.data(), buffer.size());
    bytes_.erase(0, size);
    return size;
  }
  while (true) {
    char* from = bytes_.data();
    char* to = buffer.data();
    std::size_t left = bytes_.size();
    std::size_t room = buffer.size();
    // Without input, iconv gives up a last letter that it held back in case an accent followed.
    const bool at_end = ended_ && left == 0;
    const int cause =
        iconv(converter_.get(), at_end ? nullptr : &from, &left, &to, &room) == SIZE_MAX ? errno
                                                                                         : 0;
    bytes_.erase(0, bytes_.size() - left);
    line_ += static_cast<std::uint64_t>(std::count(buffer.data(), to, '\n'));
    if (room < buffer.size() || at_end || cause == E2BIG) return buffer.size() - room;
    if (cause == EILSEQ || (cause == EINVAL && ended_)) {
      throw InputError(fmt::format("line {} is not in the encoding {}", line_, encoding_));
    }
    read_more();
  }
}

}  // namespace edgelink
