#pragma once

#include <cstddef>
#include <cstdint>
#include <span>

namespace edgelink::cache {

// A span that lives in the same shared memory as its elements, wherever a process maps that.
template <typename T>
class RelativeSpan {
 public:
  explicit RelativeSpan(std::span<std::byte> memory) noexcept
      : offset_(memory.data() - reinterpret_cast<std::byte*>(this)),
        size_(static_cast<std::uint32_t>(memory.size() / sizeof(T))) {}
  RelativeSpan(const RelativeSpan&) = delete;
  RelativeSpan& operator=(const RelativeSpan&) = delete;

  T* begin() const noexcept {
    // Through an integer, or the compiler may assume that the result lies within *this.
    // NOLINTNEXTLINE(performance-no-int-to-ptr)
    return reinterpret_cast<T*>(reinterpret_cast<std::intptr_t>(this) + offset_);
  }
  T* end() const noexcept { return begin() + size_; }
  std::uint32_t size() const noexcept { return size_; }
  T& operator[](std::uint32_t index) const noexcept { return begin()[index]; }

  // The element that the high bits of `hash` choose.
  T& pick(std::uint32_t hash) const noexcept { return begin()[std::uint64_t{hash} * size_ >> 32]; }

 private:
  std::ptrdiff_t offset_;
  std::uint32_t size_;
};

inline constexpr std::size_t kCacheLineBytes = 64;

// Removes and returns the first `bytes` of `memory`, rounded up to whole cache lines.
inline std::span<std::byte> carve(std::span<std::byte>& memory, std::size_t bytes) noexcept {
  const auto part = memory.first((bytes + kCacheLineBytes - 1) / kCacheLineBytes * kCacheLineBytes);
  memory = memory.subspan(part.size());
  return part;
}

}  // namespace edgelink::cache
