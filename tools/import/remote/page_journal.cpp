#include "tools/import/remote/page_journal.hpp"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <ctime>
#include <utility>

#include "create-service/base/json.hpp"

namespace edgelink {

PageJournal::PageJournal(std::string path) : path_(std::move(path)) {
  constexpr std::time_t kDay = 86'400;
  struct stat status{};
  // In a shared folder, anybody could have put links into a file of this name.
  if (::lstat(path_.c_str(), &status) == 0 && status.st_uid == ::geteuid() &&
      std::time(nullptr) - status.st_mtime < kDay) {
    earlier_.open(path_);
  }
}

std::optional<Json> PageJournal::replay() {
  std::string line;
  if (std::getline(earlier_, line) && !earlier_.eof()) {
    if (Json page = Json::parse(line, nullptr, false); page.is_object()) {
      whole_bytes_ = earlier_.tellg();
      return page;
    }
  }
  earlier_.close();
  return std::nullopt;
}

bool PageJournal::append(const Json& page) {
  if (!file_) {
    if (whole_bytes_ == 0) remove();
    const int flags = O_WRONLY | O_APPEND | O_CLOEXEC | (whole_bytes_ == 0 ? O_CREAT | O_EXCL : 0);
    file_.reset(::fdopen(::open(path_.c_str(), flags, 0600), "a"));
    if (!file_ || ::ftruncate(::fileno(file_.get()), whole_bytes_) != 0) return false;
  }
  return std::fputs((json_text(page) + '\n').c_str(), file_.get()) >= 0 &&
         std::fflush(file_.get()) == 0;
}

void PageJournal::remove() const {
  ::unlink(path_.c_str());
}

}  // namespace edgelink
