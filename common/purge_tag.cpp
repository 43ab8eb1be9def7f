#include "common/purge_tag.hpp"

#include "common/hash.hpp"

namespace edgelink {

PurgeTag purge_tag(LinkKey key) noexcept {
  std::uint64_t hash = hash_key(key, 0);
  PurgeTag tag{};
  for (auto digit = tag.rbegin(); digit != tag.rend(); ++digit, hash >>= 4) {
    *digit = "0123456789abcdef"[hash & 0xF];
  }
  return tag;
}

}  // namespace edgelink
