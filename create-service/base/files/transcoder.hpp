#pragma once

#include <unicode/ucnv.h>

#include <array>
#include <string>
#include <string_view>

#include "create-service/base/files/input_stream.hpp"

namespace edgelink {

// Converts a stream to UTF-8 if its encoding is given, or is a form of Unicode that ICU recognises.
// Any other stream passes unchanged. What cannot be converted becomes the byte 0xFF, so that its
// row fails validation and is never stored with a replacement character.
class Transcoder final : public ByteSource {
 public:
  // Throws InputError for an unknown encoding, a workbook or an archive.
  Transcoder(ByteSource& source, std::string encoding);

  std::size_t read(std::span<char> buffer) override;

  bool knows_encoding() const { return !encoding_.empty(); }

 private:
  ByteSource& source_;
  std::string encoding_;
  std::array<char, 16 * 1024> block_{};
  std::string_view unread_;  // of block_
  bool ended_ = false;
  icu::LocalUConverterPointer from_;
  icu::LocalUConverterPointer to_;
  // ICU converts by way of UTF-16, and keeps here what did not fit the last call's buffer.
  std::array<UChar, 1024> pivot_{};
  UChar* pivot_start_ = pivot_.data();
  UChar* pivot_end_ = pivot_.data();
};

}  // namespace edgelink
