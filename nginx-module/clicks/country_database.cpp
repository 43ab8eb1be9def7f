#include "nginx-module/clicks/country_database.hpp"

#include <dlfcn.h>
#include <maxminddb.h>
#include <sys/mman.h>
#include <unistd.h>

#include <cerrno>
#include <filesystem>
#include <stdexcept>
#include <system_error>

namespace edgelink {
namespace {

constexpr std::uintmax_t kMaxCountryDatabaseBytes = 1 << 30;

// MaxMind and DB-IP; IPinfo's two layouts; the registry's country where none is measured.
constexpr const char* kCountryPaths[][3] = {
    {"country", "iso_code"}, {"country_code"}, {"country"}, {"registered_country", "iso_code"}};

// The library can only map a file, so it is given a copy that lives in memory.
struct MemoryFile {
  const int descriptor = memfd_create("edgelink-countries", MFD_CLOEXEC);
  const std::string path = "/proc/self/fd/" + std::to_string(descriptor);

  MemoryFile() {
    if (descriptor < 0) throw std::system_error(errno, std::generic_category(), "memfd_create");
  }
  MemoryFile(const MemoryFile&) = delete;
  ~MemoryFile() { close(descriptor); }
};

template <typename Function>
Function* maxmind_function(const char* name) {
  // Never unloaded: a reload's new configuration overlaps the old one.
  static void* library = nullptr;
  if (library == nullptr) library = dlopen("libmaxminddb.so.0", RTLD_NOW | RTLD_LOCAL);
  void* const function = library == nullptr ? nullptr : dlsym(library, name);
  if (function == nullptr) {
    throw std::runtime_error(std::string("a country database needs the package libmaxminddb0: ") +
                             dlerror());
  }
  return reinterpret_cast<Function*>(function);
}

}  // namespace

struct CountryDatabase::Reader {
  decltype(&MMDB_close) close = maxmind_function<decltype(MMDB_close)>("MMDB_close");
  decltype(&MMDB_lookup_sockaddr) lookup =
      maxmind_function<decltype(MMDB_lookup_sockaddr)>("MMDB_lookup_sockaddr");
  decltype(&MMDB_aget_value) value_at =
      maxmind_function<decltype(MMDB_aget_value)>("MMDB_aget_value");
  MMDB_s database{};
};

CountryDatabase::CountryDatabase(const std::string& path) : reader_(std::make_unique<Reader>()) {
  namespace fs = std::filesystem;
  std::error_code error;
  const bool is_file = fs::is_regular_file(path, error);
  const std::uintmax_t bytes = is_file ? fs::file_size(path, error) : 0;
  if (!error && (bytes == 0 || bytes > kMaxCountryDatabaseBytes)) {
    throw std::runtime_error(path + " is not a file of 1 byte to 1 GiB");
  }
  const MemoryFile copy;
  if (!error) fs::copy_file(path, copy.path, fs::copy_options::overwrite_existing, error);
  if (error) throw std::system_error(error, "cannot load " + path);
  const int status = maxmind_function<decltype(MMDB_open)>("MMDB_open")(
      copy.path.c_str(), MMDB_MODE_MMAP, &reader_->database);
  if (status != MMDB_SUCCESS) {
    throw std::runtime_error("cannot load " + path + " as a MaxMind-format database: " +
                             maxmind_function<decltype(MMDB_strerror)>("MMDB_strerror")(status));
  }
}

CountryDatabase::~CountryDatabase() {
  reader_->close(&reader_->database);
}

std::string_view CountryDatabase::country_of(const sockaddr* address) const noexcept {
  if (address->sa_family != AF_INET && address->sa_family != AF_INET6) return {};
  // A dual-stack listener reports IPv4 clients as ::ffff:a.b.c.d, which not every database knows.
  sockaddr_in unmapped{.sin_family = AF_INET};
  if (address->sa_family == AF_INET6) {
    const in6_addr& v6 = reinterpret_cast<const sockaddr_in6*>(address)->sin6_addr;
    if (IN6_IS_ADDR_V4MAPPED(&v6)) {
      unmapped.sin_addr.s_addr = v6.s6_addr32[3];
      address = reinterpret_cast<const sockaddr*>(&unmapped);
    }
  }
  int error = MMDB_SUCCESS;
  MMDB_lookup_result_s found = reader_->lookup(&reader_->database, address, &error);
  if (error != MMDB_SUCCESS || !found.found_entry) return {};
  for (const auto& path : kCountryPaths) {
    MMDB_entry_data_s value{};
    if (reader_->value_at(&found.entry, &value, path) == MMDB_SUCCESS && value.has_data &&
        value.type == MMDB_DATA_TYPE_UTF8_STRING && value.data_size == 2) {
      return {value.utf8_string, value.data_size};
    }
  }
  return {};
}

}  // namespace edgelink
