#include "nginx-module/cache/table.hpp"

#include <algorithm>
#include <utility>

namespace edgelink::cache {
namespace {

// The buckets and the ghosts are sized for entries of this length. Shorter ones make longer chains.
constexpr std::size_t kTypicalEntryBytes = 160;
constexpr std::size_t kBucketsPerEntry = 2;

constexpr std::uint32_t kEpochsPerCapacity = 16;
constexpr std::uint8_t kYoungEpochs = kEpochsPerCapacity / 4;
// A table capped at fewer entries than this is an exact LRU.
constexpr std::uint32_t kFewEntries = 256;
constexpr std::uint32_t kEntriesPerProbationer = 10;
// How many used entries one insertion may pass over in search of a victim.
constexpr unsigned kSecondChancesPerInsert = 64;

// An entry in one extent is quicker to read. So while less than this share of the arena is free, a
// few more entries may be evicted to make such an extent.
constexpr std::size_t kArenaPerSpareByte = 32;
constexpr unsigned kDefragmentingEvictions = 4;

// A listing holds the shard's lock, so it takes few at a time.
constexpr std::uint32_t kBucketsListedAtOnce = 512;

std::size_t bucket_bytes(std::size_t table_bytes, std::size_t max_entries) {
  return std::min(table_bytes / kTypicalEntryBytes, max_entries) * kBucketsPerEntry * sizeof(Cell);
}

// Never 0, which marks an empty slot.
std::uint16_t ghost_of(const Entry& entry) {
  return static_cast<std::uint16_t>(entry.hash | 0x8000);
}

}  // namespace

Table::Table(std::span<std::byte> memory, bool admission, std::uint32_t max_entries) noexcept
    : buckets_(carve(memory, bucket_bytes(memory.size(), max_entries))),
      ghosts_(carve(memory,
                    admission ? buckets_.size() / kBucketsPerEntry * sizeof(std::uint16_t) : 0)),
      young_epochs_(max_entries < kFewEntries ? 0 : kYoungEpochs),
      max_entries_(max_entries),
      arena_(memory) {
  reset();
}

void Table::reset() noexcept {
  std::ranges::fill(buckets_, kNoCell);
  std::ranges::fill(ghosts_, 0);
  arena_.reset();
  main_ = probation_ = {};
}

Table::Match Table::find(const HashedKey& key, CachedLink* out) const noexcept {
  const auto hash = static_cast<std::uint32_t>(key.hash);
  Cell cell = snapshot<Cell>(&bucket_of(key));
  // Readers take no lock, and a half-written chain may be a loop, so the walk is bounded.
  for (auto steps = arena_.capacity_bytes() / sizeof(Entry); steps > 0; --steps) {
    if (!arena_.contains(cell)) break;
    prefetch(cell);
    const auto entry = snapshot<Entry>(arena_.head(cell));
    if (entry.hash == hash && read_entry(arena_, cell, entry, key.key, out)) return {cell, entry};
    cell = entry.next_in_bucket;
  }
  return {};
}

void Table::touch(Cell cell) noexcept {
  Entry& entry = at(cell);
  if (admission() && !entry.on_probation) {
    if (entry.use < kMaxUses) ++entry.use;
    return;
  }
  dequeue(cell);
  entry.on_probation = 0;
  if (!admission()) stamp(cell);
  enqueue(cell);
}

bool Table::has_room(std::size_t bytes) const noexcept {
  return size() < max_entries_ && arena_.can_hold(bytes) &&
         arena_.free_bytes() >= arena_.capacity_bytes() / kArenaPerSpareByte;
}

void Table::put(const HashedKey& key, const LinkRecord& link, std::int64_t fresh_until_ms,
                bool is_visit) noexcept {
  const Match replaced = find(key, nullptr);
  if (replaced.cell != kNoCell) remove(replaced.cell);
  make_room(stored_bytes(key.key, link));
  const Cell cell = write_entry(arena_, key, link, fresh_until_ms);
  Entry& entry = at(cell);
  entry.next_in_bucket = std::exchange(buckets_.pick(entry.hash), cell);
  if (!is_visit) {
    entry.on_probation = admission();
    entry.use = admission() ? 0 : epoch_ - kYoungEpochs;
  } else if (!admission()) {
    stamp(cell);
  } else if (replaced.cell != kNoCell) {
    entry.on_probation = replaced.entry.on_probation;
    entry.use = replaced.entry.use;
  } else if (std::uint16_t& ghost = ghosts_.pick(entry.hash); ghost == ghost_of(entry)) {
    ghost = 0;
  } else {
    entry.on_probation = 1;
  }
  enqueue(cell, is_visit);
}

bool Table::erase(const HashedKey& key) noexcept {
  const Cell cell = size() == 0 ? kNoCell : find(key, nullptr).cell;
  if (cell != kNoCell) remove(cell);
  return cell != kNoCell;
}

bool Table::list(std::uint32_t& bucket, std::string& keys) const {
  for (const auto end = std::min(bucket + kBucketsListedAtOnce, buckets_.size()); bucket < end;) {
    for (Cell cell = buckets_[bucket++]; cell != kNoCell; cell = at(cell).next_in_bucket) {
      keys += kStoredMark + joined_key(arena_, cell, at(cell)) + '\0';
    }
  }
  return bucket < buckets_.size();
}

void Table::make_room(std::size_t bytes) noexcept {
  unsigned second_chances = kSecondChancesPerInsert;
  const auto evict = [&] {
    remove(choose_victim(second_chances));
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

// The table must not be empty. Spends from `second_chances`.
Cell Table::choose_victim(unsigned& second_chances) noexcept {
  if (!admission()) return main_.oldest;
  if (probation_.size <= size() / kEntriesPerProbationer) {
    for (; second_chances > 0; --second_chances) {
      const Cell oldest = main_.oldest;
      if (at(oldest).use == 0) return oldest;
      --at(oldest).use;
      dequeue(oldest);
      enqueue(oldest);
    }
    if (probation_.size == 0) return main_.oldest;
  }
  const Entry& victim = at(probation_.oldest);
  ghosts_.pick(victim.hash) = ghost_of(victim);
  return probation_.oldest;
}

void Table::remove(Cell cell) noexcept {
  Cell* link = &buckets_.pick(at(cell).hash);
  while (*link != cell) {
    link = &at(*link).next_in_bucket;
  }
  *link = at(cell).next_in_bucket;
  dequeue(cell);
  arena_.release(cell);
}

void Table::enqueue(Cell cell, bool as_newest) noexcept {
  Entry& entry = at(cell);
  Queue& queue = entry.on_probation ? probation_ : main_;
  entry.newer = as_newest ? kNoCell : queue.oldest;
  entry.older = as_newest ? queue.newest : kNoCell;
  (entry.newer == kNoCell ? queue.newest : at(entry.newer).older) = cell;
  (entry.older == kNoCell ? queue.oldest : at(entry.older).newer) = cell;
  ++queue.size;
}

void Table::dequeue(Cell cell) noexcept {
  const Entry& entry = at(cell);
  Queue& queue = entry.on_probation ? probation_ : main_;
  (entry.newer == kNoCell ? queue.newest : at(entry.newer).older) = entry.older;
  (entry.older == kNoCell ? queue.oldest : at(entry.older).newer) = entry.newer;
  --queue.size;
}

// Notes that the LRU is moving an entry to the front.
void Table::stamp(Cell cell) noexcept {
  at(cell).use = epoch_;
  moved_bytes_ += arena_.usable_bytes(cell);
  if (++moved_entries_ >= max_entries_ / kEpochsPerCapacity ||
      moved_bytes_ >= arena_.capacity_bytes() / kEpochsPerCapacity) {
    ++epoch_;
    moved_entries_ = 0;
    moved_bytes_ = 0;
  }
}

}  // namespace edgelink::cache
