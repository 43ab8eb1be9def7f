#include "nginx-module/cache/arena.hpp"

#include <bit>

namespace edgelink::cache {
namespace {

std::uint32_t cells_for(std::size_t bytes) {
  return static_cast<std::uint32_t>((sizeof(Arena::Extent) + bytes + kCellBytes - 1) / kCellBytes);
}

}  // namespace

void Arena::reset() noexcept {
  free_cells_ = free_extents_ = 0;
  filled_lists_ = 0;
  free_lists_.fill(kNoCell);
  const Cell end = cells_.size() - kEndCells;
  extent(end) = {.cells = kEndCells};
  add_free(1, end - 1);
}

bool Arena::can_hold(std::size_t bytes) const noexcept {
  return free_bytes() - free_extents_ * sizeof(Extent) >= std::max(bytes, kHeadBytes) &&
         can_hold_whole(kHeadBytes);
}

bool Arena::can_hold_whole(std::size_t bytes) const noexcept {
  return lists_of_at_least(cells_for(bytes)) != 0;
}

Cell Arena::allocate(std::size_t bytes) noexcept {
  Cell first = kNoCell;
  Cell* link = &first;
  for (std::size_t left = std::max(bytes, kHeadBytes); left > 0;) {
    *link = take(cells_for(left));
    Extent& taken = extent(*link);
    left -= std::min(left, taken.cells * kCellBytes - sizeof(Extent));
    link = &taken.next;
  }
  *link = kNoCell;
  return first;
}

void Arena::release(Cell first) noexcept {
  for (Cell cell = first; cell != kNoCell;) {
    const Extent released = extent(cell);
    Cell start = cell;
    Cell end = cell + released.cells;
    if (released.follows_free) {
      start -= free_cells_before(cell);
      remove_free(start);
    }
    if (extent(end).is_free) {
      remove_free(end);
      end += extent(end).cells;
    }
    add_free(start, end - start);
    cell = released.next;
  }
}

std::size_t Arena::usable_bytes(Cell first) const noexcept {
  std::size_t bytes = 0;
  for (Cell cell = first; cell != kNoCell; cell = extent(cell).next) {
    bytes += extent(cell).cells * kCellBytes - sizeof(Extent);
  }
  return bytes;
}

Arena::Extent& Arena::extent(Cell cell) const noexcept {
  return *reinterpret_cast<Extent*>(&cells_[cell]);
}

// A free extent keeps its back link after its header, and its length in its last four bytes.
Cell& Arena::previous_free(Cell cell) const noexcept {
  return *reinterpret_cast<Cell*>(head(cell));
}

std::uint32_t& Arena::free_cells_before(Cell cell) const noexcept {
  return reinterpret_cast<std::uint32_t*>(&cells_[cell])[-1];
}

std::uint64_t Arena::lists_of_at_least(std::uint32_t cells) const noexcept {
  return filled_lists_ & (~std::uint64_t{0} << std::min(cells, kFreeLists - 1));
}

void Arena::add_free(Cell cell, std::uint32_t cells) noexcept {
  const std::uint32_t list = std::min(cells, kFreeLists - 1);
  const Cell next = free_lists_[list];
  extent(cell) = {.cells = cells, .is_free = 1, .next = next};
  previous_free(cell) = kNoCell;
  free_cells_before(cell + cells) = cells;
  extent(cell + cells).follows_free = 1;
  if (next != kNoCell) previous_free(next) = cell;
  free_lists_[list] = cell;
  filled_lists_ |= std::uint64_t{1} << list;
  free_cells_ += cells;
  ++free_extents_;
}

void Arena::remove_free(Cell cell) noexcept {
  const Extent removed = extent(cell);
  const std::uint32_t list = std::min<std::uint32_t>(removed.cells, kFreeLists - 1);
  const Cell previous = previous_free(cell);
  (previous == kNoCell ? free_lists_[list] : extent(previous).next) = removed.next;
  if (removed.next != kNoCell) previous_free(removed.next) = previous;
  if (free_lists_[list] == kNoCell) filled_lists_ &= ~(std::uint64_t{1} << list);
  free_cells_ -= removed.cells;
  --free_extents_;
}

// Takes from the shortest free extent that is long enough, or else the longest there is.
Cell Arena::take(std::uint32_t wanted_cells) noexcept {
  const std::uint64_t fitting = lists_of_at_least(wanted_cells);
  const int list = fitting != 0 ? std::countr_zero(fitting) : 63 - std::countl_zero(filled_lists_);
  const Cell cell = free_lists_[list];
  const std::uint32_t available = extent(cell).cells;
  const std::uint32_t cells = std::min(available, wanted_cells);
  remove_free(cell);
  extent(cell) = {.cells = cells};
  if (cells < available) {
    add_free(cell + cells, available - cells);
  } else {
    extent(cell + cells).follows_free = 0;
  }
  return cell;
}

}  // namespace edgelink::cache
