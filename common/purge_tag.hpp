#pragma once

#include <array>
#include <string>

#include "common/link_key.hpp"

namespace edgelink {

// The tag on every answer about a link, by which CDNs purge it. Lower-case hex, because CDNs fold
// the case of tags. Two links that share a tag cost a needless purge and nothing else.
using PurgeTag = std::array<char, 16>;

// No link has this key. Its tag is on every answer that an import or a change of domains could
// alter.
inline constexpr LinkKey kDomainsKey{};

PurgeTag purge_tag(LinkKey key) noexcept;

inline std::string purge_tag_text(LinkKey key) {
  const PurgeTag tag = purge_tag(key);
  return {tag.begin(), tag.end()};
}

}  // namespace edgelink
