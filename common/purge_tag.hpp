#pragma once

#include <array>
#include <string>

#include "common/hash.hpp"

namespace edgelink {

// The tag on every answer about a link, by which CDNs purge it. Lower-case hex, because CDNs fold
// the case of tags. Two links that share a tag cost a needless purge and nothing else.
using PurgeTag = std::array<char, 16>;

// No link has this key. Its tag is on every answer that an import or a change of domains could
// alter.
inline constexpr LinkKey kDomainsKey{};

inline PurgeTag purge_tag(LinkKey key) noexcept {
  std::uint64_t hash = hash_key(key, 0);
  PurgeTag tag{};
  for (auto digit = tag.rbegin(); digit != tag.rend(); ++digit, hash >>= 4) {
    *digit = "0123456789abcdef"[hash & 0xF];
  }
  return tag;
}

inline std::string purge_tag_text(LinkKey key) {
  const PurgeTag tag = purge_tag(key);
  return {tag.begin(), tag.end()};
}

}  // namespace edgelink
