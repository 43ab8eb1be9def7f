#pragma once

#include <array>
#include <cstdint>
#include <string>

namespace edgelink {

enum class Field {
  kCode,
  kShortLink,
  kCustomLinks,
  kUrl,
  kDomain,
  kOwner,
  kCreatedAt,
  kExpiresAt,
  kTitle,
  kTags,
  kClicks,
  kStatus,  // a redirect status, or a state such as "active"
  kCdnTtl,
  kForwardQuery,
  kDisabledAt,
  kDisabledBy,
  kDisabledReason,
  kDisabled,
  kEnabled,
  kStartsAt,
  kExportVersion,  // only our own export has it
};

inline constexpr std::size_t kFieldCount = static_cast<std::size_t>(Field::kExportVersion) + 1;

// One row of any format, as text that has not been checked.
struct SourceRow {
  std::uint64_t line = 0;
  std::string text;   // as the file has it, for the rejects file
  std::string fault;  // why the reader already refuses it
  std::array<std::string, kFieldCount> fields;

  std::string& operator[](Field field) { return fields[static_cast<std::size_t>(field)]; }
  const std::string& operator[](Field field) const {
    return fields[static_cast<std::size_t>(field)];
  }
};

class RowSource {
 public:
  virtual ~RowSource() = default;
  virtual bool next(SourceRow& row) = 0;
};

}  // namespace edgelink
