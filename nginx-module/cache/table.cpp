#include "nginx-module/cache/table.hpp"

#include <algorithm>

namespace edgelink::cache {
namespace {

// The index and the ghosts are sized for entries of this length. Shorter ones make longer chains.
constexpr std::size_t kTypicalEntryBytes = 160;
constexpr std::size_t kBucketsPerEntry = 2;

// An entry in one piece is quicker to read, and worth a few more evictions while less than this
// share of the arena is free.
constexpr unsigned kDefragmentingEvictions = 4;
constexpr std::size_t kArenaPerSpareByte = 32;

// A listing holds the shard's lock, so it takes few at a time.
constexpr std::uint32_t kBucketsListedAtOnce = 512;

}  // namespace

Table::Parts Table::divide(std::span<std::byte> memory, bool admission,
                           std::uint32_t max_entries) noexcept {
  const auto entries = std::min<std::size_t>(memory.size() / kTypicalEntryBytes, max_entries);
  const auto buckets = carve(memory, entries * kBucketsPerEntry * sizeof(Cell));
  const auto ghosts = carve(memory, admission ? entries * sizeof(std::uint16_t) : 0);
  return {buckets, ghosts, memory};
}

Table::Table(std::span<std::byte> memory, bool admission, std::uint32_t max_entries) noexcept
    : Table(divide(memory, admission, max_entries), max_entries) {}

Table::Table(const Parts& parts, std::uint32_t max_entries) noexcept
    : buckets_(parts.buckets),
      arena_(parts.arena),
      max_entries_(max_entries),
      order_(parts.ghosts, parts.arena.size(), max_entries) {
  reset();
}

void Table::reset() noexcept {
  std::fill(buckets_.begin(), buckets_.end(), kNoCell);
  arena_.reset();
  order_.reset();
}

Table::Match Table::find(const HashedKey& key, CachedLink* out) const noexcept {
  const auto hash = static_cast<std::uint32_t>(key.hash);
  Cell cell = snapshot<Cell>(&buckets_.pick(hash));
  // Readers take no lock, and a half-written chain may be a loop, so the walk is bounded.
  for (auto steps = arena_.capacity_bytes() / sizeof(Entry); steps > 0; --steps) {
    if (!arena_.contains(cell)) break;
    const std::byte* head = arena_.head(cell);
    __builtin_prefetch(head + kCacheLineBytes);
    __builtin_prefetch(head + 2 * kCacheLineBytes);
    const auto entry = snapshot<Entry>(head);
    if (entry.hash == hash && read_entry(arena_, cell, entry, key.key, out)) return {cell, entry};
    cell = entry.next_in_bucket;
  }
  return {};
}

bool Table::has_room(std::size_t bytes) const noexcept {
  return size() < max_entries_ && arena_.can_hold(bytes) &&
         arena_.free_bytes() >= arena_.capacity_bytes() / kArenaPerSpareByte;
}

void Table::put(const HashedKey& key, const Entry& entry, const LinkRecord& link,
                bool is_visit) noexcept {
  const Match replaced = find(key, nullptr);
  if (replaced.cell != kNoCell) remove(replaced.cell);
  const std::size_t bytes = stored_bytes(entry, link);
  make_room(bytes);
  const Cell cell = arena_.allocate(bytes);
  write_entry(arena_, cell, entry, key.key, link);
  Cell& bucket = buckets_.pick(entry.hash);
  entry_at(arena_, cell).next_in_bucket = bucket;
  bucket = cell;
  if (!is_visit) return order_.add_unvisited(arena_, cell);
  order_.add(arena_, cell, replaced.cell != kNoCell ? &replaced.entry : nullptr);
}

bool Table::erase(const HashedKey& key) noexcept {
  const Cell cell = size() == 0 ? kNoCell : find(key, nullptr).cell;
  if (cell != kNoCell) remove(cell);
  return cell != kNoCell;
}

bool Table::list(std::uint32_t& bucket, std::string& keys) const {
  for (const auto end = std::min(bucket + kBucketsListedAtOnce, buckets_.size()); bucket < end;) {
    for (Cell cell = buckets_[bucket++]; cell != kNoCell;) {
      const Entry& entry = entry_at(arena_, cell);
      Arena::Cursor cursor(arena_, cell);
      const auto append = [&](const std::byte* part, std::size_t size, std::size_t /*offset*/) {
        keys.append(reinterpret_cast<const char*>(part), size);
        return true;
      };
      cursor.advance(sizeof entry, [](auto...) { return true; });
      keys += kStoredMark;
      cursor.advance(entry.domain_bytes, append);
      keys += '/';
      cursor.advance(entry.code_bytes, append);
      keys += '\0';
      cell = entry.next_in_bucket;
    }
  }
  return bucket < buckets_.size();
}

void Table::make_room(std::size_t bytes) noexcept {
  unsigned second_chances = EvictionOrder::kSecondChancesPerInsert;
  const auto evict = [&] {
    remove(order_.choose_victim(arena_, second_chances));
    ++evictions_;
  };
  while (size() >= max_entries_ || !arena_.can_hold(bytes)) {
    evict();
  }
  const std::size_t spare_bytes = arena_.capacity_bytes() / kArenaPerSpareByte;
  for (unsigned i = 0; i < kDefragmentingEvictions; ++i) {
    if (arena_.can_hold_whole(bytes) || arena_.free_bytes() >= spare_bytes) break;
    evict();
  }
}

void Table::remove(Cell cell) noexcept {
  const Entry& entry = entry_at(arena_, cell);
  Cell* link = &buckets_.pick(entry.hash);
  while (*link != cell) {
    link = &entry_at(arena_, *link).next_in_bucket;
  }
  *link = entry.next_in_bucket;
  order_.remove(arena_, cell);
  arena_.release(cell);
}

}  // namespace edgelink::cache
