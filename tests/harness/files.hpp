#pragma once

#include <string>
#include <string_view>

namespace edgelink::test {

// A new directory, removed with this object or when the test program dies.
class TempDir {
 public:
  TempDir();
  ~TempDir();
  TempDir(const TempDir&) = delete;
  TempDir& operator=(const TempDir&) = delete;

  const std::string& path() const { return path_; }
  std::string path(std::string_view name) const;
  // Returns the file's path. Makes any missing folders.
  std::string write(std::string_view name, std::string_view contents) const;

 private:
  std::string path_;
};

// Empty if there is no such file.
std::string read_file(const std::string& path);
void write_file(const std::string& path, std::string_view contents);

// A path in the checkout, such as "config/edgelink.toml", or in the build directory.
std::string source_path(std::string_view relative = {});
std::string build_path(std::string_view relative = {});

// What is under test. EDGELINK_TEST_PROGRAM, EDGELINK_TEST_MODULE and EDGELINK_TEST_NGINX override
// them.
std::string program_path();
std::string module_path();
std::string nginx_path();

}  // namespace edgelink::test
