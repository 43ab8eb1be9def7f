#pragma once

#include <sys/socket.h>

#include <memory>
#include <string>
#include <string_view>

namespace edgelink {

// Countries by address, from a MaxMind-format file. libmaxminddb is loaded only if one is opened.
class CountryDatabase {
 public:
  // Copies the file into memory that forked workers share, so that no lookup waits on the disk and
  // the file may be overwritten. Throws std::runtime_error, naming the cause.
  explicit CountryDatabase(const std::string& path);
  ~CountryDatabase();

  // The two-letter code, valid for this object's lifetime; empty if the address has none.
  std::string_view country_of(const sockaddr* address) const noexcept;

 private:
  struct Reader;
  std::unique_ptr<Reader> reader_;
};

}  // namespace edgelink
