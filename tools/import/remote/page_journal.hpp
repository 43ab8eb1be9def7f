#pragma once

#include <cstdio>
#include <fstream>
#include <memory>
#include <optional>
#include <string>

#include "create-service/base/json_fwd.hpp"

namespace edgelink {

// A file of the pages that a server has sent, one to a line, so that an import which was stopped
// need not ask for them again. The next run reads them as if they had just come, and so reports the
// same rejects and finds the same chains.
class PageJournal {
 public:
  // A journal that was last written over a day ago is dropped: the server has moved on.
  explicit PageJournal(std::string path);

  const std::string& path() const { return path_; }
  // The pages of the earlier run, in order; then nothing.
  std::optional<Json> replay();
  // False if the file cannot be written.
  bool append(const Json& page);
  void remove() const;

 private:
  std::string path_;
  std::ifstream earlier_;
  std::streamoff whole_bytes_ = 0;  // a killed run may have left half a line after these
  std::unique_ptr<std::FILE, int (*)(std::FILE*)> file_{nullptr, std::fclose};
};

}  // namespace edgelink
