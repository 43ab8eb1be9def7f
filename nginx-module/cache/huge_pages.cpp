#include "nginx-module/cache/huge_pages.hpp"

#include <sys/mman.h>

#include <algorithm>
#include <cstdint>

namespace edgelink {
namespace {

constexpr std::size_t kHugePageBytes = 2 * 1024 * 1024;
constexpr int kMadviseCollapse = 25;  // MADV_COLLAPSE, which glibc 2.36 lacks

}  // namespace

AlignedAlias::AlignedAlias(std::span<std::byte> shared_mapping) noexcept
    : original_(shared_mapping.data()), alias_(original_) {
  const std::size_t bytes = shared_mapping.size() + kHugePageBytes;
  void* start = mmap(nullptr, bytes, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  if (start == MAP_FAILED) return;
  reserved_ = {static_cast<std::byte*>(start), bytes};
  std::byte* aligned = &reserved_[-reinterpret_cast<std::uintptr_t>(start) % kHugePageBytes];
  // An old size of 0 asks for a second mapping of the same pages.
  if (mremap(original_, 0, shared_mapping.size(), MREMAP_MAYMOVE | MREMAP_FIXED, aligned) ==
      aligned) {
    alias_ = aligned;
  }
}

AlignedAlias::~AlignedAlias() {
  if (!reserved_.empty()) munmap(reserved_.data(), reserved_.size());
}

void request_huge_pages(std::span<std::byte> shared_mapping, std::size_t most_bytes) noexcept {
  const AlignedAlias alias(shared_mapping);
  const std::span<std::byte> memory = alias.view(shared_mapping);
  const std::size_t bytes = std::min(memory.size(), most_bytes);
  for (std::size_t offset = 0; offset + kHugePageBytes <= bytes; offset += kHugePageBytes) {
    // The kernel passes over a range in which no page exists yet.
    static_cast<void>(*static_cast<volatile std::byte*>(&memory[offset]));
    if (madvise(&memory[offset], kHugePageBytes, kMadviseCollapse) != 0) return;
  }
}

}  // namespace edgelink
