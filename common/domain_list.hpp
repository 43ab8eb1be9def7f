#pragma once

#include <cstddef>
#include <cstdint>

// The list of short domains is the text of the view edge_domains. It has a line for each domain,
// with a space between fields, and nothing for a field that is unset:
//
//   host, key (empty for the default domain), "t" if it ignores case or else "f", root_url,
//   not_found_url, expired_url
//
// A line for each alias follows, with its host and its domain's key.
namespace edgelink {

inline constexpr std::size_t kMaxDomains = 10'000;
// The whole list, with aliases and fallbacks. An edge ignores a longer one.
inline constexpr std::size_t kMaxDomainListBytes = std::size_t{8} << 20;

// How often the list is read, and copied to Redis, while no change is logged.
inline constexpr std::int64_t kDomainListRefreshMs = 10'000;

}  // namespace edgelink
