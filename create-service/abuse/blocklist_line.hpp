#pragma once

#include <cstddef>
#include <functional>
#include <optional>
#include <string>
#include <string_view>

#include "create-service/abuse/blocklist.hpp"

namespace edgelink {

// Reads the lines of one blocklist in order. Each line shows its own format: a domain, a URL, a
// hosts file's line or a row of CSV.
class BlocklistLineReader {
 public:
  using OnEntry = std::function<void(BlocklistEntry)>;

  explicit BlocklistLineReader(OnEntry on_entry) : on_entry_(std::move(on_entry)) {}

  // Returns why the line cannot be used, or nullptr.
  const char* read(std::string_view line);

 private:
  struct Header {
    char delimiter;
    std::size_t column;  // of the entries
  };

  bool read_header(std::string_view line);
  const char* read_row(std::string_view line, char delimiter);
  const char* read_words(std::string_view line);
  const char* read_item(std::string_view item);

  OnEntry on_entry_;
  std::optional<Header> header_;
  bool has_entries_ = false;
  std::string normalised_;
};

}  // namespace edgelink
