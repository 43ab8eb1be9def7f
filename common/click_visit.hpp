#pragma once

#include <array>
#include <cstddef>
#include <string_view>

#include "common/click_agent.hpp"

namespace edgelink {

// What a request says about its visitor, as sent. An absent header is empty.
struct Visit {
  std::string_view user_agent;
  std::string_view referer;
  std::string_view country;
  bool is_prefetch = false;  // a browser's guess at what its user may open next
};

// Two capital letters (ISO 3166-1), or two zero bytes if the country is not known.
using Country = std::array<char, 2>;

Country parse_country(std::string_view text) noexcept;

inline constexpr std::size_t kMaxReferrerBytes = 100;
inline constexpr std::string_view kUnreadableReferrer = "?";

using ReferrerBuffer = std::array<char, kMaxReferrerBytes>;

// The lower-case host of a Referer header, in `buffer`; empty for an empty header, and
// kUnreadableReferrer for one without a host name of at most kMaxReferrerBytes.
std::string_view referrer_host(std::string_view referer, ReferrerBuffer& buffer) noexcept;

// Whether referrer_host() can return `host`.
bool is_referrer_host(std::string_view host) noexcept;

}  // namespace edgelink
