#include "nginx-module/http/shared_zone.hpp"

#include <openssl/rand.h>
#include <sys/mman.h>

#include <stdexcept>
#include <string>

#include "nginx-module/backends/event_loop.hpp"
#include "nginx-module/cache/domain_table.hpp"
#include "nginx-module/cache/huge_pages.hpp"

namespace edgelink {
namespace {

ngx_slab_pool_t* slab_of(const ngx_shm_zone_t& zone) {
  return reinterpret_cast<ngx_slab_pool_t*>(zone.shm.addr);
}

ngx_int_t initialise_zone(ngx_shm_zone_t* zone, void* previous) noexcept {
  if (previous != nullptr) {
    if (Zone::has_current_layout(zone_memory(*zone))) return NGX_OK;
    log_line(NGX_LOG_EMERG, zone->shm.log, "the zone has another layout; restart NGINX");
    return NGX_ERROR;
  }
  // The cache has an allocator of its own, so it takes all of the pages from NGINX's at once.
  ngx_slab_pool_t* slab = slab_of(*zone);
  slab->data = ngx_slab_alloc(slab, slab->pfree * ngx_pagesize);
  std::uint64_t seed = 0;
  if (slab->data == nullptr ||
      RAND_bytes(reinterpret_cast<unsigned char*>(&seed), sizeof seed) != 1) {
    log_line(NGX_LOG_EMERG, zone->shm.log, "cannot lay out the zone");
    return NGX_ERROR;
  }
  // Takes effect where the kernel's shmem_enabled is "advise".
  madvise(zone->shm.addr, zone->shm.size, MADV_HUGEPAGE);
  if (ngx_test_config == 0) request_huge_pages(whole_mapping(*zone));
  Zone::format(zone_memory(*zone), static_cast<MainConfig*>(zone->data)->cache, seed,
               NginxClock().steady_ms());
  return NGX_OK;
}

ngx_int_t initialise_domain_zone(ngx_shm_zone_t* zone, void* /*previous*/) noexcept {
  ngx_slab_pool_t* slab = slab_of(*zone);
  if (slab->data == nullptr) slab->data = ngx_slab_alloc(slab, DomainTable::kBytes);
  return slab->data != nullptr ? NGX_OK : NGX_ERROR;
}

}  // namespace

void declare_zone(ngx_conf_t* cf, MainConfig& config, std::size_t bytes) {
  // NGINX reuses a zone of the same name and size, and old workers use it throughout a reload. So
  // the name includes whatever changes the layout.
  const std::string label = "edgelink:" + std::to_string(kZoneLayoutVersion) + ':' +
                            std::to_string(config.cache.max_entries) +
                            (config.cache.admission ? ":admission" : "");
  ngx_str_t name = borrowed(copy_to_pool(cf->pool, label));
  config.zone = ngx_shared_memory_add(cf, &name, bytes, &ngx_http_edgelink_module);
  if (config.zone == nullptr) throw std::invalid_argument("cannot declare the zone");
  config.zone->init = initialise_zone;
  config.zone->data = &config;

  // Apart from the links, so that a small zone has room for as many domains as a large one.
  ngx_str_t domains = borrowed("edgelink-domains:1");
  config.domain_zone = ngx_shared_memory_add(cf, &domains, 3 << 20, &ngx_http_edgelink_module);
  if (config.domain_zone == nullptr) throw std::invalid_argument("cannot declare the zone");
  config.domain_zone->init = initialise_domain_zone;
}

std::span<std::byte> domain_memory(const ngx_shm_zone_t& zone) noexcept {
  return {static_cast<std::byte*>(slab_of(zone)->data), DomainTable::kBytes};
}

std::span<std::byte> zone_memory(const ngx_shm_zone_t& zone) noexcept {
  const ngx_slab_pool_t* slab = slab_of(zone);
  return {static_cast<std::byte*>(slab->data),
          static_cast<std::size_t>(slab->last - slab->pages) * ngx_pagesize};
}

}  // namespace edgelink
