#include "create-service/base/service.hpp"

namespace edgelink {

Service::~Service() {
  while (!objects_.empty()) {
    const Object newest = std::move(objects_.back());
    objects_.pop_back();
  }
}

std::size_t Service::next_slot() {
  static std::atomic<std::size_t> taken{0};
  return taken++;
}

void* Service::build(std::size_t slot, Object (*make)(Service&)) {
  const std::lock_guard lock(building_);
  if (slots_[slot].load() == nullptr) {
    objects_.push_back(make(*this));
    slots_[slot].store(objects_.back().get(), std::memory_order_release);
  }
  return slots_[slot].load();
}

}  // namespace edgelink
