#pragma once

#include <cstdio>
#include <memory>
#include <string>
#include <string_view>

namespace edgelink {

using OpenFile = std::shared_ptr<std::FILE>;

// The directory in which `edgelink up` keeps everything. One process at a time may have it. Names
// are relative to it, and what it writes only the owner can read.
class Workspace {
 public:
  explicit Workspace(const std::string& directory);

  std::string path(std::string_view name) const;
  bool has(std::string_view name) const;
  // Empty if there is no such file.
  std::string read(std::string_view name) const;
  // Replaces the file in one step. Returns its path.
  std::string write(std::string_view name, std::string_view contents) const;
  // `mode` is fopen's.
  OpenFile open(std::string_view name, const std::string& mode) const;
  std::string make_folder(std::string_view name) const;

  // A random password, the same on every run.
  std::string password(std::string_view name) const;

 private:
  std::string directory_;
  OpenFile lock_;
};

}  // namespace edgelink
