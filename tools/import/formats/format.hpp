#pragma once

#include <optional>
#include <string>

#include "tools/import/formats/columns.hpp"
#include "tools/import/text/text_lines.hpp"

namespace edgelink {

enum class Format {
  kCsv,
  kShlink,
  kYourls,
  kKutt,
  kDub,
  kBitly,
  kCloudflare,
  kNginx,
  kApache,
  kNetlify,
  kEdgelink,
  kJsonLines,
  kSqlDump,
  kHtaccess,
  kVercel,
};

struct FormatNames {
  std::string_view name;  // for --format
  std::string_view title;
};

// In the order of Format.
inline constexpr std::array<FormatNames, 15> kFormats{{
    {"csv", "CSV"},
    {"shlink", "Shlink CSV"},
    {"yourls", "YOURLS CSV"},
    {"kutt", "Kutt CSV"},
    {"dub", "Dub CSV"},
    {"bitly", "Bitly CSV"},
    {"cloudflare", "Cloudflare Bulk Redirects"},
    {"nginx", "NGINX map"},
    {"apache", "Apache RewriteMap"},
    {"netlify", "Netlify _redirects"},
    {"edgelink", "edgelink export"},
    {"jsonl", "JSON Lines"},
    {"sql", "SQL dump"},
    {"htaccess", "Apache Redirect directives"},
    {"vercel", "vercel.json"},
}};

struct FormatChoices {
  std::optional<Format> format;
  std::optional<char> separator;
  ColumnChoices columns;
  std::string file_name;  // a hint, for files that two formats could read
  bool assume_public = false;
};

struct OpenedRows {
  Format format;
  RowSource next;
  std::string_view title = kFormats[static_cast<std::size_t>(format)].title;
};

// Recognises the file from its first lines. Throws InputError if it cannot.
OpenedRows open_rows(TextLines& lines, const FormatChoices& choices, Warnings& warnings);

}  // namespace edgelink
