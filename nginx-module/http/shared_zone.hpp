#pragma once

#include <cstddef>
#include <span>

#include "nginx-module/http/config.hpp"

namespace edgelink {

// Asks NGINX for the shared memory, which it keeps across reloads while the size and options last.
void declare_zones(ngx_conf_t* cf, MainConfig& config);

std::span<std::byte> zone_memory(const ngx_shm_zone_t& zone) noexcept;

// For the filter of known codes; empty if there is none.
std::span<std::byte> filter_memory(const MainConfig& config) noexcept;

// This process's. NGINX gives a process's slot to another only when it has ended.
ClickLedger& click_ledger(const MainConfig& config) noexcept;

// zone_memory(), with NGINX's own header.
inline std::span<std::byte> whole_mapping(const ngx_shm_zone_t& zone) noexcept {
  return {reinterpret_cast<std::byte*>(zone.shm.addr), zone.shm.size};
}

}  // namespace edgelink
