#pragma once

#include <optional>
#include <span>
#include <string_view>

namespace edgelink {

// A file compiled into the program, named by its path in the repository.
struct EmbeddedFile {
  std::string_view name;
  std::string_view contents;
};

std::span<const EmbeddedFile> embedded_files();

inline std::optional<std::string_view> embedded_file(std::string_view name) {
  for (const EmbeddedFile& file : embedded_files()) {
    if (file.name == name) return file.contents;
  }
  return std::nullopt;
}

std::string_view program_version();

}  // namespace edgelink
