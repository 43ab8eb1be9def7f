#pragma once

#include <memory>
#include <vector>

#include "tools/import/formats/source_row.hpp"
#include "tools/import/text/text_lines.hpp"

namespace edgelink {

bool looks_like_nginx_map(const std::vector<TextLine>& sample);

// The entries of a file's `map` blocks or, if it has none, of a file that one includes.
std::unique_ptr<RowSource> nginx_map_rows(TextLines& lines, const std::vector<TextLine>& sample);

}  // namespace edgelink
