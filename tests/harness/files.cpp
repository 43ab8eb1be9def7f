#include "tests/harness/files.hpp"

#include <sys/stat.h>
#include <sys/statvfs.h>

#include <cstdlib>
#include <filesystem>
#include <fstream>
#include <sstream>
#include <stdexcept>

#include "tests/harness/janitor.hpp"
#include "tools/process/host.hpp"

extern "C" const char* const edgelink_source_directory;
extern "C" const char* const edgelink_build_directory;

namespace edgelink::test {
namespace {

std::string variable_or(const char* name, const std::string& fallback) {
  const char* value = std::getenv(name);
  return value != nullptr && *value != '\0' ? value : fallback;
}

// Copying a PostgreSQL cluster is several times cheaper in memory.
std::string temp_root() {
  struct statvfs memory{};
  const bool roomy = statvfs("/dev/shm", &memory) == 0 && (memory.f_flag & ST_NOEXEC) == 0 &&
                     memory.f_bavail * memory.f_frsize > (4ULL << 30);
  return variable_or("TMPDIR", roomy ? "/dev/shm" : "/tmp");
}

std::string path_under(std::string_view folder, std::string_view name) {
  return std::string(folder) + (name.empty() ? "" : "/") + std::string(name);
}

}  // namespace

TempDir::TempDir() : path_(temp_root() + "/edgelink-test-XXXXXX") {
  if (mkdtemp(path_.data()) == nullptr) throw std::runtime_error("cannot make " + path_);
  chmod(path_.c_str(), 0755);  // some servers run as another user
  janitor::watch_directory(path_);
}

TempDir::~TempDir() {
  std::error_code ignored;
  std::filesystem::remove_all(path_, ignored);
}

std::string TempDir::path(std::string_view name) const {
  return path_under(path_, name);
}

std::string TempDir::write(std::string_view name, std::string_view contents) const {
  std::string file = path(name);
  std::filesystem::create_directories(std::filesystem::path(file).parent_path());
  write_file(file, contents);
  return file;
}

std::string read_file(const std::string& path) {
  std::ostringstream contents;
  contents << std::ifstream(path, std::ios::binary).rdbuf();
  return contents.str();
}

void write_file(const std::string& path, std::string_view contents) {
  std::ofstream file(path, std::ios::binary);
  if (!(file << contents << std::flush)) throw std::runtime_error("cannot write " + path);
}

std::string source_path(std::string_view relative) {
  return path_under(edgelink_source_directory, relative);
}

std::string build_path(std::string_view relative) {
  return path_under(edgelink_build_directory, relative);
}

std::string program_path() {
  return variable_or("EDGELINK_TEST_PROGRAM", build_path("edgelink"));
}

std::string module_path() {
  return variable_or("EDGELINK_TEST_MODULE", build_path("ngx_http_edgelink_module.so"));
}

std::string nginx_path() {
  return find_program(variable_or("EDGELINK_TEST_NGINX", "nginx"));
}

}  // namespace edgelink::test
