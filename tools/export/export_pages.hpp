#pragma once

#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "create-service/clicks/click_totals.hpp"

namespace edgelink {

struct ExportFilter {
  std::optional<std::string> owner;
  std::optional<std::string> domain;  // its key
};

// Calls `take` with each page of the filter's links, as kLinkColumns, and with their totals. There
// is at least one page, which may be empty.
void read_export_pages(
    Database& database, const ExportFilter& filter,
    const std::function<void(const Result&, const std::vector<ClickCounts>&)>& take);

}  // namespace edgelink
