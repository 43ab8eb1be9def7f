#pragma once

#include <cstdint>
#include <string>

#include "create-service/store/link_row.hpp"

// Our own export. Both forms have the same fields, and import reads either back exactly.
namespace edgelink {

void append_csv_header(std::string& output);
void append_csv_link(std::string& output, const Link& link, std::int64_t clicks);
void append_json_link(std::string& output, const Link& link, std::int64_t clicks);

}  // namespace edgelink
