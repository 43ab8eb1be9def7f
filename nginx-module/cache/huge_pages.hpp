#pragma once

#include <cstddef>
#include <span>

namespace edgelink {

// Much of a hit's time goes on TLB misses, and Linux gives shared memory small pages unless asked.

// A second address for a shared mapping, aligned so that huge pages can be mapped whole. Where the
// kernel will not make one, it is the first address.
class AlignedAlias {
 public:
  explicit AlignedAlias(std::span<std::byte> shared_mapping) noexcept;
  AlignedAlias(const AlignedAlias&) = delete;
  AlignedAlias& operator=(const AlignedAlias&) = delete;
  ~AlignedAlias();

  // `part` of the mapping, at this address.
  std::span<std::byte> view(std::span<std::byte> part) const noexcept {
    return {alias_ + (part.data() - original_), part.size()};
  }

 private:
  std::byte* original_;
  std::byte* alias_;
  std::span<std::byte> reserved_;
};

// Allocates the start of a shared mapping in huge pages, if the kernel can (Linux 6.1, unless
// shmem_enabled is "deny"). Call it before others use the memory: they would stall meanwhile.
void request_huge_pages(std::span<std::byte> shared_mapping, std::size_t most_bytes) noexcept;

}  // namespace edgelink
