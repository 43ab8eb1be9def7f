#pragma once

#include <cstddef>
#include <cstdint>

// The list of short domains is the text of the view link_domains. It has a line for each domain:
// the host, whether it is the default one, and whether it ignores case, as in "go.example f t\n".
namespace edgelink {

inline constexpr std::size_t kMaxDomains = 10'000;

// How often the list is read, and copied to Redis, while no change is logged.
inline constexpr std::int64_t kDomainListRefreshMs = 10'000;

}  // namespace edgelink
