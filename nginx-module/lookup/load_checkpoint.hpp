#pragma once

#include <algorithm>
#include <array>
#include <atomic>
#include <cstddef>
#include <cstdint>
#include <string>
#include <string_view>

#include "common/hash.hpp"

namespace edgelink {

// How far a load of the known codes has come, kept in the zone so that any worker can go on with
// it. A writer may die midway, or meet another. So the text has a checksum, and a load whose
// checkpoint fails it starts from the beginning, which is always safe.
class LoadCheckpoint {
 public:
  static constexpr std::size_t kMaxBytes = 1000;

  void write(std::int64_t load, std::string_view page_cursor) noexcept {
    length_ = std::min(page_cursor.size(), kMaxBytes);
    std::copy_n(page_cursor.begin(), std::min(page_cursor.size(), kMaxBytes), text_.begin());
    checksum_ = hash_bytes(page_cursor, load);
  }

  // Empty, for the beginning, unless that load wrote it.
  std::string read(std::int64_t load) const {
    const std::string page_cursor(text_.begin(), text_.begin() + length_);
    return hash_bytes(page_cursor, load) == checksum_ ? page_cursor : "";
  }

 private:
  std::atomic<std::size_t> length_{0};
  std::atomic<std::uint64_t> checksum_{0};
  std::array<std::atomic<char>, kMaxBytes> text_{};
};

}  // namespace edgelink
