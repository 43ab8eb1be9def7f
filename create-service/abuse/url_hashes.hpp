#pragma once

#include <cstdint>
#include <string_view>
#include <vector>

namespace edgelink {

// A path and query as hashes that their equivalent spellings share, since servers commonly decode
// escapes, merge slashes, resolve dots and take parameters in any order.
struct UrlHashes {
  enum class Semicolons { kKept, kEndSegment };

  UrlHashes(std::uint64_t host_hash, std::string_view path_and_query,
            Semicolons semicolons = Semicolons::kKept);

  std::uint64_t path = 0;  // the same with or without a final '/'
  // Each path that leads there, the root aside. One that an escaped ".." leaves counts too, because
  // not every server leaves it.
  std::vector<std::uint64_t> visited;
  std::vector<std::uint64_t> parameters;  // sorted, each once
  bool is_folder = false;                 // not the root, ends in '/', and has no parameters
};

}  // namespace edgelink
