#pragma once

#include <array>
#include <atomic>
#include <cstddef>
#include <memory>
#include <mutex>
#include <utility>
#include <vector>

#include "create-service/base/settings.hpp"

namespace edgelink {

// The settings, and the objects that features share. Every command, route and job is given it.
class Service {
 public:
  explicit Service(Settings settings) : settings_(std::move(settings)) {}
  Service(const Service&) = delete;
  Service& operator=(const Service&) = delete;
  ~Service();

  const Settings& settings() const { return settings_; }

  // The one T, such as get<Database>(). The first call builds it with `explicit T(Service&)`, which
  // may get others and should not wait on the network; later calls take no lock. T must be safe to
  // use from any thread. Objects are destroyed newest first.
  template <typename T>
  T& get() {
    static const std::size_t slot = next_slot();
    void* object = slots_.at(slot).load(std::memory_order_acquire);
    if (object == nullptr) {
      object = build(slot, [](Service& self) -> Object { return std::make_shared<T>(self); });
    }
    return *static_cast<T*>(object);
  }

 private:
  using Object = std::shared_ptr<void>;
  static constexpr std::size_t kMaxTypes = 64;

  static std::size_t next_slot();
  void* build(std::size_t slot, Object (*make)(Service&));

  const Settings settings_;
  std::array<std::atomic<void*>, kMaxTypes> slots_{};
  std::recursive_mutex building_;
  std::vector<Object> objects_;
};

}  // namespace edgelink
