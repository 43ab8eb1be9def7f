#include "tools/process/host.hpp"

#include <pwd.h>
#include <unistd.h>

#include <cerrno>
#include <cstdlib>
#include <filesystem>
#include <stdexcept>
#include <system_error>

#include "common/text.hpp"

namespace edgelink {

std::optional<Account> unprivileged_account() {
  if (geteuid() != 0) return std::nullopt;
  for (const char* name : {"postgres", "nobody"}) {
    if (const passwd* entry = getpwnam(name)) return Account{name, entry->pw_uid, entry->pw_gid};
  }
  throw std::runtime_error(
      "PostgreSQL cannot run as root, and there is no postgres or nobody user");
}

void hand_over(const std::string& path, const std::optional<Account>& account) {
  if (!account) return;
  const auto give = [&](const std::string& file) {
    if (lchown(file.c_str(), account->user, account->group) == 0) return;
    throw std::system_error(errno, std::generic_category(),
                            "cannot give " + file + " to " + account->name);
  };
  if (std::filesystem::is_directory(std::filesystem::symlink_status(path))) {
    for (const auto& entry : std::filesystem::recursive_directory_iterator(path)) {
      give(entry.path());
    }
  }
  give(path);
}

std::string find_program(const std::string& name) {
  if (name.find('/') != std::string::npos) return name;
  const char* variable = std::getenv("PATH");
  const std::string search =
      std::string(variable != nullptr ? variable : "") + ":/usr/bin:/usr/local/sbin:/usr/sbin";
  for (std::string_view rest = search; !rest.empty();) {
    const std::string_view folder = take_until(rest, ':');
    std::string path = std::string(folder) + "/" + name;
    if (!folder.empty() && access(path.c_str(), X_OK) == 0) return path;
  }
  throw std::runtime_error(name + " is not installed");
}

std::string find_postgres_program(const std::string& name, const std::string& major) {
  std::string newest;
  int newest_version = 0;
  std::error_code absent;
  for (const auto& entry : std::filesystem::directory_iterator("/usr/lib/postgresql", absent)) {
    const std::string folder = entry.path().filename();
    const int version = parse_number<int>(folder).value_or(0);
    const std::string path = entry.path() / "bin" / name;
    const bool wanted = major.empty() ? version > newest_version : folder == major;
    if (wanted && access(path.c_str(), X_OK) == 0) {
      newest = path;
      newest_version = version;
    }
  }
  return newest.empty() ? find_program(name) : newest;
}

}  // namespace edgelink
