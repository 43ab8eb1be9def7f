#include "nginx-module/cache/huge_pages.hpp"

#include <gtest/gtest.h>
#include <sys/mman.h>

#include "tests/bench/numbered_cache.hpp"

namespace edgelink::test {
namespace {

TEST(HugePages, AnAliasIsTheSameCacheAtAnAlignedAddress) {
  NumberedCache cache(5 * kMiB);
  cache.put_range(0, 100);
  request_huge_pages(cache.memory(), cache.memory().size());
  {
    const AlignedAlias alias(cache.memory());
    const std::span<std::byte> memory = alias.view(cache.memory());
    EXPECT_EQ(reinterpret_cast<std::uintptr_t>(memory.data()) % (2 * kMiB), 0);
    LinkCache(memory).drop(hashed(code_of(7)));
  }
  EXPECT_FALSE(cache.has(7));
  EXPECT_EQ(cache.count_held(0, 100), 99);
}

TEST(HugePages, MemoryThatCannotBeAliasedIsUsedWhereItIs) {
  void* start = mmap(nullptr, kMiB, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  ASSERT_NE(start, MAP_FAILED);
  const std::span memory(static_cast<std::byte*>(start), kMiB);
  EXPECT_EQ(AlignedAlias(memory).view(memory).data(), memory.data());
  memory.back() = std::byte{1};  // still mapped
  munmap(start, kMiB);
}

}  // namespace
}  // namespace edgelink::test
