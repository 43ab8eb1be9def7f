#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

namespace edgelink {

inline constexpr std::size_t kMaxTitleBytes = 1000;
inline constexpr std::size_t kMaxTags = 32;
inline constexpr std::size_t kMaxTagBytes = 100;
inline constexpr std::size_t kMaxReasonBytes = 1000;

// Each returns why the value is refused, to follow the field's name ("is longer than 1000 bytes"),
// or nullptr if it is fine.
const char* title_fault(std::string_view title);
const char* tags_fault(const std::vector<std::string>& tags);
const char* status_fault(std::int64_t status);
const char* cdn_ttl_fault(std::int64_t seconds);
const char* reason_fault(std::string_view reason);

}  // namespace edgelink
