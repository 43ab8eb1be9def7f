#pragma once

#include <array>
#include <bitset>
#include <cstdint>
#include <functional>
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
  kRules,
  kQueryMerge,
  kExpiredUrl,
  kForwardPath,
  // Only our own export has the rest.
  kExportVersion,
  kIgnoreCase,  // whether its domain does
  kKeyId,
  kRevision,
  kEditedAt,
  kErasedAt,
  kHiddenAt,
  // Its domain's fallbacks and base URL, on the first row of each domain.
  kDomainRootUrl,
  kDomainNotFoundUrl,
  kDomainExpiredUrl,
  kDomainBaseUrl,
};

inline constexpr std::size_t kFieldCount = static_cast<std::size_t>(Field::kDomainBaseUrl) + 1;

// The version of our export that this program writes, and the newest that it reads.
inline constexpr int kCurrentExportVersion = 3;

class FieldSet {
 public:
  bool has(Field field) const { return bits_[static_cast<std::size_t>(field)]; }
  void set(Field field, bool member = true) { bits_[static_cast<std::size_t>(field)] = member; }

 private:
  std::bitset<kFieldCount> bits_;
};

// One row of any format, as text that has not been checked.
struct SourceRow {
  std::uint64_t line = 0;
  std::string text;               // as the file has it, for the rejects file
  std::string fault;              // why the reader already refuses it
  const char* warning = nullptr;  // what the link did at its source, and will not do here
  bool is_unended = false;        // the file ends in it, with no line end
  bool is_domain = false;         // it has only a domain and its fallbacks, and no link
  bool ends_page = false;         // the next row must be asked of a server
  std::array<std::string, kFieldCount> fields;
  // An empty field that has a column says "none". One that has no column says nothing.
  FieldSet columns;
  // Shlink and Dub forward a visitor's query unless told not to, and the visitor's values win.
  bool merges_queries = false;
  // What the file says of dates that name no zone, such as "+00:00". Most files say nothing.
  std::string utc_offset;

  std::string& operator[](Field field) { return fields[static_cast<std::size_t>(field)]; }
  const std::string& operator[](Field field) const {
    return fields[static_cast<std::size_t>(field)];
  }
  void set(Field field, std::string_view value) {
    (*this)[field] = value;
    columns.set(field);
  }
  bool is_own_export() const { return !(*this)[Field::kExportVersion].empty(); }
};

// Each call overwrites the row with the next one. False at the end.
using RowSource = std::function<bool(SourceRow& row)>;

}  // namespace edgelink
