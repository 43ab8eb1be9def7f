#pragma once

#include <fcntl.h>
#include <unistd.h>

#include <string>
#include <string_view>

namespace edgelink {

// A file that only its owner can read, or standard output for "-". Every failure throws, so that a
// full disk never passes for a complete file.
class OutputFile {
 public:
  // `if_it_exists` is O_TRUNC, O_APPEND or O_EXCL.
  explicit OutputFile(const std::string& path, int if_it_exists = O_TRUNC);
  ~OutputFile();
  OutputFile(const OutputFile&) = delete;
  OutputFile& operator=(const OutputFile&) = delete;

  void write(std::string_view bytes);
  // If so, a progress bar would garble it.
  bool is_terminal() const { return ::isatty(descriptor_) == 1; }

 private:
  std::string name_;
  int descriptor_;
};

}  // namespace edgelink
