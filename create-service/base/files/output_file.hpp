#pragma once

#include <string>
#include <string_view>

namespace edgelink {

// A file that only its owner can read, or standard output for "-". Every failure throws, so that a
// full disk never passes for a complete file.
class OutputFile {
 public:
  explicit OutputFile(const std::string& path);
  ~OutputFile();
  OutputFile(const OutputFile&) = delete;
  OutputFile& operator=(const OutputFile&) = delete;

  void write(std::string_view bytes);

 private:
  std::string name_;
  int descriptor_;
};

}  // namespace edgelink
