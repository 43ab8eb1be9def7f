#include "create-service/base/files/output_file.hpp"

#include <cerrno>
#include <system_error>

namespace edgelink {

OutputFile::OutputFile(const std::string& path, int if_it_exists)
    : name_(path == "-" ? "standard output" : path),
      descriptor_(path == "-"
                      ? ::fcntl(STDOUT_FILENO, F_DUPFD_CLOEXEC, 0)
                      : ::open(path.c_str(), O_WRONLY | O_CREAT | if_it_exists | O_CLOEXEC, 0600)) {
  if (descriptor_ < 0) {
    throw std::system_error(errno, std::generic_category(), "cannot write " + name_);
  }
}

OutputFile::~OutputFile() {
  ::close(descriptor_);
}

void OutputFile::write(std::string_view bytes) {
  while (!bytes.empty()) {
    const ssize_t size = ::write(descriptor_, bytes.data(), bytes.size());
    if (size >= 0) {
      bytes.remove_prefix(static_cast<std::size_t>(size));
    } else if (errno != EINTR) {
      throw std::system_error(errno, std::generic_category(), "cannot write " + name_);
    }
  }
}

}  // namespace edgelink
