#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "create-service/links/link_row.hpp"
#include "create-service/postgres/postgres.hpp"

namespace edgelink {

inline constexpr std::size_t kExportPageRows = 2000;

struct ExportFilter {
  std::optional<std::string> owner;
  std::optional<std::string> domain;  // its key
};

struct ExportedLink {
  Link link;
  std::int64_t clicks = 0;
  bool ignores_case = false;  // whether its domain does
};

// The page that follows `after`, or the first if that is null. The last is not full.
std::vector<ExportedLink> export_page(Database& database, const ExportFilter& filter,
                                      const Link* after);

}  // namespace edgelink
