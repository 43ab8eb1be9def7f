#pragma once

#include <memory>
#include <optional>
#include <string_view>
#include <vector>

#include "tools/import/formats/format.hpp"

namespace edgelink {

// Netlify or Apache, if the file's lines are words with spaces between them.
std::optional<Format> rule_format(const std::vector<TextLine>& sample, std::string_view file_name);

// Netlify's "from to [status[!]] [conditions]" or Apache's "key value", with # comments.
std::unique_ptr<RowSource> rule_rows(TextLines& lines, Format format);

}  // namespace edgelink
