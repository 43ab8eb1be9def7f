#pragma once

#include <sys/stat.h>

#include <array>
#include <cstdint>
#include <string>
#include <string_view>

#include "common/timeline.hpp"

// The file in edgelink_state_path: a header, and then frames that are replayed in order. It is one
// file, and its header gives its length, so no part of it can be lost or outdated unnoticed.
namespace edgelink {

inline constexpr std::string_view kStateFileName = "/state";

// It fits one sector, so a crash leaves the old one or the new. Numbers are little-endian.
struct StateHeader {
  static constexpr std::array<char, 16> kFormat{"edgelink state1"};

  std::array<char, 16> format = kFormat;
  std::uint64_t file_id = 0;  // seeds the frames' checksums
  std::uint64_t bytes = sizeof(StateHeader);
  std::uint64_t hash_seed = 0;
  // As in LogPosition.
  Lineage lineage;
  std::int64_t cursor = 0;
  std::int64_t polled_through = 0;
  std::int64_t floor = 0;
  std::int64_t newest_read_seq = 0;
  // The file has every link as of this seq; negative if it may lack any.
  std::int64_t complete_through = -1;
  // Unix times. The second is 0 until a revocation has left a former answer in the file.
  std::int64_t log_read_at_ms = 0;
  std::int64_t revoked_at_ms = 0;
  std::int64_t checksum = 0;
};
static_assert(sizeof(StateHeader) <= 512);

enum class FrameKind : std::uint32_t {
  kRevocationTable,  // Revocations::words()
  kDomains,          // the list
  kLinks,            // for each link a StateItem, its joined key and its record
};

// An item without a record is a revocation.
struct StateItem {
  std::int64_t fresh_until_ms_or_seq;
  std::uint32_t key_bytes;
  std::uint32_t record_bytes;
};

template <typename T>
std::string_view bytes_of(const T& value) noexcept {
  return {reinterpret_cast<const char*>(&value), sizeof value};
}

// Owns a descriptor. Whatever fails throws std::runtime_error.
class DiskFile {
 public:
  DiskFile(const std::string& path, int flags);
  DiskFile(const DiskFile&) = delete;
  DiskFile& operator=(const DiskFile&) = delete;
  ~DiskFile();

  void read(std::uint64_t offset, void* into, std::size_t bytes) const;
  void write(std::uint64_t offset, std::string_view bytes) const;
  void sync() const;
  bool try_lock() const;
  struct stat status() const;

 private:
  int descriptor_;
};

class StateFile : public DiskFile {
 public:
  using DiskFile::DiskFile;

  void read_header();
  // Reads the frame at `offset`, and moves that to the next.
  FrameKind read_frame(std::uint64_t& offset, std::string& payload) const;

  // The frame counts once the header has been written.
  void append(FrameKind kind, std::string_view payload);
  void write_header();

  StateHeader header;
};

}  // namespace edgelink
