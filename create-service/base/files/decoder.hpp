#pragma once

#include <iconv.h>

#include <memory>
#include <string>

#include "create-service/base/files/input_stream.hpp"

namespace edgelink {

// A stream's text in UTF-8. Its encoding is what a byte-order mark says, or else `encoding` (a name
// of iconv's), or else UTF-8. That one passes unchecked, so that a reader may skip parts that are
// not text. Throws InputError.
class Decoder final : public ByteSource {
 public:
  Decoder(ByteSource& source, std::string encoding);

  std::size_t read(std::span<char> buffer) override;

 private:
  bool read_more();

  ByteSource& source_;
  std::string encoding_;
  std::unique_ptr<void, int (*)(iconv_t)> converter_{nullptr, iconv_close};
  std::string bytes_;  // read, and not yet converted
  std::uint64_t line_ = 1;
  bool ended_ = false;
};

}  // namespace edgelink
