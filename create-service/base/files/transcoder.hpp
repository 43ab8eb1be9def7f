#pragma once

#include <iconv.h>

#include <optional>
#include <string>
#include <string_view>

#include "create-service/base/files/input_stream.hpp"

namespace edgelink {

// Converts to UTF-8. What cannot be converted becomes the byte 0xFF, so that its row fails
// validation and is never stored with a replacement character.
class Converter {
 public:
  // Throws InputError if iconv does not know the encoding.
  explicit Converter(const std::string& encoding);
  ~Converter() { iconv_close(handle_); }
  Converter(const Converter&) = delete;
  Converter& operator=(const Converter&) = delete;

  // Returns how much of `input` it used: all but a character that is cut short.
  std::size_t append(std::string_view input, std::string& output);

 private:
  iconv_t handle_;
  std::size_t unit_bytes_ = 1;
};

// Decodes a stream whose encoding is given, or shown by its first bytes (a byte-order mark, or the
// NULs of UTF-16). Any other stream passes unchanged. Refuses workbooks and archives by name.
class Transcoder final : public ByteSource {
 public:
  Transcoder(ByteSource& source, const std::string& encoding);

  std::size_t read(std::span<char> buffer) override;

  bool knows_encoding() const { return knows_encoding_; }

 private:
  bool read_more();

  ByteSource& source_;
  std::optional<Converter> converter_;
  bool knows_encoding_ = false;
  bool ended_ = false;
  std::string undecoded_;
  std::string decoded_;
};

}  // namespace edgelink
