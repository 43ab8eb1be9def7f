#include "nginx-module/backends/shutdown.hpp"

#include <sys/mman.h>
#include <unistd.h>

#include <atomic>
#include <cstdint>
#include <new>

#include "common/hash.hpp"
#include "nginx-module/backends/nginx.hpp"

namespace edgelink {
namespace {

struct Generation {
  std::uint32_t number;
  std::uint32_t name_hash;
};

// All workers of a master share this. A reload may replace the zone, so it has a page of its own.
std::atomic<Generation>* newest_generation = nullptr;
// A worker inherits the value that the master had when it forked.
Generation own_generation{};

}  // namespace

void note_new_configuration(std::string_view edge_name) noexcept {
  if (newest_generation == nullptr) {
    void* page = mmap(nullptr, sizeof *newest_generation, PROT_READ | PROT_WRITE,
                      MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    if (page == MAP_FAILED) return;
    newest_generation = new (page) std::atomic<Generation>;
  }
  own_generation = {own_generation.number + 1,
                    static_cast<std::uint32_t>(hash_bytes(edge_name, 0))};
  *newest_generation = own_generation;
}

bool is_reloading() noexcept {
  const Generation newest =
      newest_generation != nullptr ? newest_generation->load() : own_generation;
  return newest.number != own_generation.number && newest.name_hash == own_generation.name_hash;
}

bool is_edge_stopping() noexcept {
  if (newest_generation == nullptr) return false;
  // During a binary upgrade two masters run, and NGINX keeps the older one's id in this file.
  const auto* core =
      reinterpret_cast<const ngx_core_conf_t*>(ngx_cycle->conf_ctx[ngx_core_module.index]);
  return !is_reloading() && access(reinterpret_cast<const char*>(core->oldpid.data), F_OK) != 0;
}

}  // namespace edgelink
