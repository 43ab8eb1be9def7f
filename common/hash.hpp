#pragma once

// Inlined, so that the module needs no library that NGINX lacks.
#define XXH_INLINE_ALL
#include <xxhash.h>

#include <cstdint>
#include <string_view>

#include "common/link_key.hpp"

namespace edgelink {

inline std::uint64_t hash_bytes(std::string_view bytes, std::uint64_t seed) noexcept {
  return XXH3_64bits_withSeed(bytes.data(), bytes.size(), seed);
}

inline std::uint64_t hash_key(LinkKey key, std::uint64_t seed) noexcept {
  return hash_bytes(key.code, key.domain.empty() ? seed : hash_bytes(key.domain, seed));
}

}  // namespace edgelink
