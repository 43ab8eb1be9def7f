#include "tools/up/workspace.hpp"

#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cerrno>
#include <filesystem>
#include <fstream>
#include <sstream>
#include <system_error>

#include "common/text.hpp"
#include "create-service/base/crypto.hpp"

namespace edgelink {

Workspace::Workspace(const std::string& directory) {
  umask(S_IRWXG | S_IRWXO);
  std::error_code error;
  std::filesystem::create_directories(directory, error);
  if (error) throw std::system_error(error, "cannot make the directory " + directory);
  directory_ = std::filesystem::canonical(directory);
  lock_ = open("lock", "a");
  if (flock(fileno(lock_.get()), LOCK_EX | LOCK_NB) != 0) {
    throw std::runtime_error("another `edgelink up` is using " + directory_ +
                             "; stop it, or choose another directory with --dir");
  }
}

std::string Workspace::path(std::string_view name) const {
  return directory_ + "/" + std::string(name);
}

bool Workspace::has(std::string_view name) const {
  return std::filesystem::exists(path(name));
}

std::string Workspace::read(std::string_view name) const {
  std::ostringstream contents;
  contents << std::ifstream(path(name)).rdbuf();
  return contents.str();
}

std::string Workspace::write(std::string_view name, std::string_view contents) const {
  const std::string draft = std::string(name) + ".new";
  const OpenFile file = open(draft, "w");
  if (std::fwrite(contents.data(), 1, contents.size(), file.get()) != contents.size() ||
      std::fflush(file.get()) != 0 || fsync(fileno(file.get())) != 0) {
    throw std::system_error(errno, std::generic_category(), "cannot write " + path(name));
  }
  std::filesystem::rename(path(draft), path(name));
  return path(name);
}

OpenFile Workspace::open(std::string_view name, const std::string& mode) const {
  std::FILE* file = std::fopen(path(name).c_str(), (mode + "e").c_str());
  if (file == nullptr) {
    throw std::system_error(errno, std::generic_category(), "cannot open " + path(name));
  }
  return {file, [](std::FILE* opened) { std::fclose(opened); }};
}

std::string Workspace::make_folder(std::string_view name) const {
  std::filesystem::create_directories(path(name));
  return path(name);
}

std::string Workspace::password(std::string_view name) const {
  if (!has(name)) write(name, random_text(32) + "\n");
  return read_secret_file(path(name));
}

}  // namespace edgelink
