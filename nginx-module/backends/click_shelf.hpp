#pragma once

#include <cstddef>
#include <cstring>
#include <memory>
#include <string>
#include <string_view>

#include "nginx-module/backends/nginx.hpp"

namespace edgelink {

// Shared memory in which a worker that a reload ends leaves the batches that Redis has not taken.
// A later worker sends them. Each worker's batches stay together, since they must go in order.
class ClickShelf {
 public:
  static constexpr std::size_t kBytes = 128 << 20;  // allocated only as it is used

  explicit ClickShelf(const ngx_shm_zone_t& zone) noexcept
      : slab_(reinterpret_cast<ngx_slab_pool_t*>(zone.shm.addr)) {}

  // False if there is no room.
  bool put(std::string_view batches) noexcept {
    const Lock lock = locked();
    auto* parcel =
        static_cast<Parcel*>(ngx_slab_alloc_locked(slab_, sizeof(Parcel) + batches.size()));
    if (parcel == nullptr) return false;
    *parcel = {static_cast<Parcel*>(slab_->data), batches.size()};
    std::memcpy(parcel + 1, batches.data(), batches.size());
    slab_->data = parcel;
    return true;
  }

  // What one put() left, or nothing.
  std::string take() {
    const Lock lock = locked();
    auto* parcel = static_cast<Parcel*>(slab_->data);
    if (parcel == nullptr) return {};
    std::string batches(reinterpret_cast<const char*>(parcel + 1), parcel->bytes);
    slab_->data = parcel->next;
    ngx_slab_free_locked(slab_, parcel);
    return batches;
  }

 private:
  struct Parcel {
    Parcel* next;
    std::size_t bytes;  // that follow
  };
  using Lock = std::unique_ptr<ngx_shmtx_t, decltype(&ngx_shmtx_unlock)>;

  // NGINX's master frees this lock if its holder dies.
  Lock locked() noexcept {
    ngx_shmtx_lock(&slab_->mutex);
    return {&slab_->mutex, &ngx_shmtx_unlock};
  }

  ngx_slab_pool_t* slab_;
};

}  // namespace edgelink
