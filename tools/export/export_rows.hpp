#pragma once

#include <string>

#include "create-service/links/link_exports.hpp"

// Our own export. Both forms have the same fields, and import reads either back exactly.
namespace edgelink {

void append_csv_header(std::string& output);
void append_csv_link(std::string& output, const ExportedLink& exported);
void append_json_link(std::string& output, const ExportedLink& exported);

}  // namespace edgelink
