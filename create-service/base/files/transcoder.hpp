#pragma once

#include <iconv.h>

#include <memory>
#include <string>

#include "create-service/base/files/input_stream.hpp"

namespace edgelink {

// Converts a stream to UTF-8 if its encoding is given, or its first bytes show a form of Unicode.
// Any other stream passes unchanged. What cannot be converted becomes the byte 0xFF, so that its
// row fails validation and is never stored with a replacement character.
//
// --encoding has always taken iconv's names. ICU lacks many of those, and gives some others a
// different table, so iconv converts.
class Transcoder final : public ByteSource {
 public:
  // Throws InputError for an unknown encoding, a workbook or an archive.
  Transcoder(ByteSource& source, std::string encoding);

  std::size_t read(std::span<char> buffer) override;

  bool knows_encoding() const { return !encoding_.empty(); }

 private:
  bool read_more();
  void convert();
  void finish();

  ByteSource& source_;
  std::string encoding_;
  std::unique_ptr<void, int (*)(iconv_t)> converter_{nullptr, iconv_close};
  std::size_t unit_bytes_ = 1;  // how far to skip at what cannot be converted
  std::string unread_;
  std::string converted_;
  bool ended_ = false;
};

}  // namespace edgelink
