#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "create-service/store/link_row.hpp"

namespace edgelink {

struct ImportedLink {
  Link link;
  std::int64_t clicks = 0;
  std::uint64_t line = 0;
  std::string row_text;
};

struct Reject {
  std::uint64_t line = 0;
  std::string reason;
  std::string row_text;
};

// Consecutive rows, checked. Their links are written in one transaction.
struct Batch {
  std::vector<ImportedLink> links;
  std::vector<Reject> rejects;
};

struct ImportCounts {
  std::uint64_t imported = 0;
  std::uint64_t not_live = 0;   // of those imported: disabled or expired
  std::uint64_t unchanged = 0;  // already there, with the same target
  std::uint64_t differing = 0;  // of those unchanged: with another owner, expiry, title or tags
  std::uint64_t rejected = 0;
};

}  // namespace edgelink
