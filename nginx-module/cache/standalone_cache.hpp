#pragma once

#include <sys/mman.h>

#include <cstddef>
#include <new>
#include <span>

#include "nginx-module/cache/link_cache.hpp"

namespace edgelink {

// About how much of an edgelink_zone is left for the cache by the module's other tables and by
// NGINX's own.
constexpr std::size_t cache_bytes_in_zone(std::size_t zone_bytes) {
  return zone_bytes - zone_bytes / 64 - 48 * 1024 - zone_bytes / 170;
}

// A cache outside NGINX, in memory of its own that forked children share. Pages are only paid for
// once they are touched.
class StandaloneCache : public LinkCache {
 public:
  explicit StandaloneCache(std::size_t bytes, const CacheOptions& options = {})
      : LinkCache(std::span<std::byte>()) {
    void* start = mmap(nullptr, bytes, PROT_READ | PROT_WRITE,
                       MAP_SHARED | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
    if (start == MAP_FAILED) throw std::bad_alloc();
    memory_ = {static_cast<std::byte*>(start), bytes};
    format(memory_, options);
  }
  StandaloneCache(const StandaloneCache&) = delete;
  StandaloneCache& operator=(const StandaloneCache&) = delete;
  ~StandaloneCache() { munmap(memory_.data(), memory_.size()); }
};

}  // namespace edgelink
