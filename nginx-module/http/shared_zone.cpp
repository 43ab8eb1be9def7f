#include "nginx-module/http/shared_zone.hpp"

#include <openssl/rand.h>
#include <sys/mman.h>

#include <stdexcept>
#include <string>

#include "nginx-module/backends/click_shelf.hpp"
#include "nginx-module/backends/event_loop.hpp"
#include "nginx-module/cache/domain_table.hpp"
#include "nginx-module/cache/huge_pages.hpp"

namespace edgelink {
namespace {

ngx_slab_pool_t* slab_of(const ngx_shm_zone_t& zone) {
  return reinterpret_cast<ngx_slab_pool_t*>(zone.shm.addr);
}

// The module lays its zones out itself, so it takes all of the pages from NGINX's allocator at
// once. They start out as zeros. A zone that is kept through a reload has them already.
ngx_int_t take_pages(ngx_shm_zone_t* zone, void* /*previous*/) noexcept {
  ngx_slab_pool_t* slab = slab_of(*zone);
  if (slab->data == nullptr) slab->data = ngx_slab_alloc(slab, slab->pfree * ngx_pagesize);
  return slab->data != nullptr ? NGX_OK : NGX_ERROR;
}

ngx_int_t initialise_zone(ngx_shm_zone_t* zone, void* previous) noexcept {
  if (previous != nullptr) return NGX_OK;
  std::uint64_t seed = 0;
  if (take_pages(zone, nullptr) != NGX_OK ||
      RAND_bytes(reinterpret_cast<unsigned char*>(&seed), sizeof seed) != 1) {
    log_line(NGX_LOG_EMERG, zone->shm.log, "cannot lay out the zone");
    return NGX_ERROR;
  }
  // Takes effect where the kernel's shmem_enabled is "advise".
  madvise(zone->shm.addr, zone->shm.size, MADV_HUGEPAGE);
  const CacheOptions& options = static_cast<MainConfig*>(zone->data)->cache;
  // Huge pages are allocated and zeroed while NGINX starts, so their amount is capped. A preloading
  // zone is sized for its links, and would soon take that memory anyway.
  const std::size_t most_huge_bytes = options.preload ? 1024 << 20 : 128 << 20;
  if (ngx_test_config == 0) request_huge_pages(whole_mapping(*zone), most_huge_bytes);
  Zone::format(zone_memory(*zone), options, seed, NginxClock().steady_ms());
  return NGX_OK;
}

}  // namespace

void declare_zones(ngx_conf_t* cf, MainConfig& config) {
  const auto declare = [&](const std::string& label, std::size_t bytes, ngx_shm_zone_init_pt init) {
    ngx_str_t name = borrowed(copy_to_pool(cf->pool, label));
    ngx_shm_zone_t* zone = ngx_shared_memory_add(cf, &name, bytes, &ngx_http_edgelink_module);
    if (zone == nullptr) throw std::invalid_argument("cannot declare the zone");
    zone->init = init;
    zone->data = &config;
    return zone;
  };
  // NGINX reuses a zone of the same name and size, and old workers use it throughout a reload. So
  // the name includes whatever changes the layout. The filter depends on the zone's place in the
  // log, so the two must be kept or replaced together, and both names include both sizes.
  const std::string layout =
      std::to_string(kZoneLayoutVersion) + ':' + std::to_string(config.zone_bytes) + ':' +
      std::to_string(config.filter_bytes) + ':' + std::to_string(config.cache.max_entries) +
      (config.cache.admission ? ":admission" : "") + (config.cache.preload ? ":preload:" : ":") +
      config.state_path;
  config.zone = declare("edgelink:" + layout, config.zone_bytes, initialise_zone);
  if (config.filter_bytes > 0) {
    // NGINX keeps a header in a zone, and 24 bytes for each page.
    const std::size_t overhead = 8 * ngx_pagesize + config.filter_bytes / 128;
    config.filter_zone =
        declare("edgelink-codes:" + layout, config.filter_bytes + overhead, take_pages);
  }
  // Apart from the links, so that a small zone has room for as many domains as a large one.
  config.domain_zone = declare("edgelink-domains:2", DomainTable::kBytes + (1 << 20), take_pages);
  static_assert(NGX_MAX_PROCESSES * sizeof(ClickLedger) <= 8 * 4096);
  config.ledger_zone = declare("edgelink-clicks:1", 16 * ngx_pagesize, take_pages);
  config.shelf_zone = declare("edgelink-held-clicks:1", ClickShelf::kBytes,
                              [](ngx_shm_zone_t*, void*) -> ngx_int_t { return NGX_OK; });
}

ClickLedger& click_ledger(const MainConfig& config) noexcept {
  return static_cast<ClickLedger*>(slab_of(*config.ledger_zone)->data)[ngx_process_slot];
}

std::span<std::byte> filter_memory(const MainConfig& config) noexcept {
  if (config.filter_zone == nullptr) return {};
  return zone_memory(*config.filter_zone).first(config.filter_bytes);
}

std::span<std::byte> zone_memory(const ngx_shm_zone_t& zone) noexcept {
  const ngx_slab_pool_t* slab = slab_of(zone);
  return {static_cast<std::byte*>(slab->data),
          static_cast<std::size_t>(slab->last - slab->pages) * ngx_pagesize};
}

}  // namespace edgelink
