#pragma once

#include <cstdint>
#include <string>

#include "create-service/abuse/blocklist_line.hpp"

namespace edgelink {

inline constexpr std::uint64_t kMaxBlocklistEntries = 20'000'000;

struct SkippedLines {
  std::uint64_t count = 0;
  std::string first;  // "line 7 is not a domain name"
};

// Hands over each entry of a file, which may be gzipped. Throws InputError if the file cannot be
// read, has too many entries, or has more unusable lines than a blocklist would.
SkippedLines read_blocklist_file(const std::string& path,
                                 const BlocklistLineReader::OnEntry& on_entry);

}  // namespace edgelink
