#include "nginx-module/lookup/zone.hpp"

#include <memory>
#include <new>

namespace edgelink {
namespace {

static_assert(sizeof(ZoneHeader) <= 48 * 1024);

std::size_t table_bytes(std::span<std::byte> memory) {
  return memory.size() / Zone::kTableShare / 64 * 64;
}

std::span<SharedNumber> table_in(std::span<std::byte> memory, std::size_t index) {
  const std::size_t bytes = table_bytes(memory);
  return {reinterpret_cast<SharedNumber*>(&memory[sizeof(ZoneHeader) + index * bytes]),
          bytes / sizeof(SharedNumber)};
}

std::span<std::byte> cache_in(std::span<std::byte> memory) {
  return memory.subspan(sizeof(ZoneHeader) + 2 * table_bytes(memory));
}

}  // namespace

void Zone::format(std::span<std::byte> memory, const CacheOptions& options, std::uint64_t hash_seed,
                  std::int64_t steady_ms) noexcept {
  auto* header = new (memory.data())
      ZoneHeader{.hash_seed = hash_seed, .bytes = memory.size(), .options = options};
  header->log.caught_up_at_ms = steady_ms;
  for (const auto table : {table_in(memory, 0), table_in(memory, 1)}) {
    std::uninitialized_value_construct(table.begin(), table.end());
  }
  LinkCache::format(cache_in(memory), options);
}

Zone::Zone(std::span<std::byte> memory, std::span<std::byte> filter_memory) noexcept
    : header_(reinterpret_cast<ZoneHeader*>(memory.data())),
      hash_seed_(header_->hash_seed),
      revocations_(table_in(memory, 0)),
      known_codes_(header_->known_codes, header_->log, filter_memory, header_->hash_seed),
      not_found_debts_(table_in(memory, 1)),
      cache_(cache_in(memory)) {}

}  // namespace edgelink
