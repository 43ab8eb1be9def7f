#pragma once

#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include <filesystem>
#include <fstream>
#include <memory>
#include <sstream>
#include <system_error>

#include "common/text.hpp"
#include "create-service/base/crypto.hpp"

namespace edgelink {

using OpenFile = std::shared_ptr<std::FILE>;

// The directory in which `edgelink up` keeps everything. One process at a time may have it. Names
// are relative to it, and what it writes only the owner can read.
class Workspace {
 public:
  explicit Workspace(const std::string& directory) {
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

  std::string path(const std::string& name) const { return directory_ + "/" + name; }
  bool has(const std::string& name) const { return std::filesystem::exists(path(name)); }

  // `mode` is fopen's.
  OpenFile open(const std::string& name, const std::string& mode) const {
    std::FILE* file = std::fopen(path(name).c_str(), (mode + "e").c_str());
    if (file != nullptr) return {file, [](std::FILE* opened) { std::fclose(opened); }};
    throw std::system_error(errno, std::generic_category(), "cannot open " + path(name));
  }

  // From that byte on. Empty if there is no such file.
  std::string read(const std::string& name, std::uintmax_t start = 0) const {
    std::ostringstream contents;
    contents << std::ifstream(path(name)).seekg(static_cast<std::streamoff>(start)).rdbuf();
    return contents.str();
  }

  // Replaces the file in one step. Returns its path.
  std::string write(const std::string& name, std::string_view contents) const {
    const OpenFile file = open(name + ".new", "w");
    if (std::fwrite(contents.data(), 1, contents.size(), file.get()) != contents.size() ||
        std::fflush(file.get()) != 0 || fsync(fileno(file.get())) != 0) {
      throw std::system_error(errno, std::generic_category(), "cannot write " + path(name));
    }
    std::filesystem::rename(path(name + ".new"), path(name));
    return path(name);
  }

  std::string make_folder(const std::string& name) const {
    std::filesystem::create_directories(path(name));
    return path(name);
  }

  // A random password, the same on every run.
  std::string password(const std::string& name) const {
    if (!has(name)) write(name, random_text(32) + "\n");
    return read_secret_file(path(name));
  }

 private:
  std::string directory_;
  OpenFile lock_;
};

}  // namespace edgelink
