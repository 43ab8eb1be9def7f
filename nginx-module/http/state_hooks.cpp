// Reads and writes the state on disk, in those of NGINX's processes that may wait for a disk.
#include <unistd.h>

#include <optional>
#include <stdexcept>

#include "nginx-module/backends/event_loop.hpp"
#include "nginx-module/cache/domain_table.hpp"
#include "nginx-module/http/module.hpp"
#include "nginx-module/http/shared_zone.hpp"
#include "nginx-module/state/state.hpp"

namespace edgelink {
namespace {

// Outside the event loop, NGINX's cached times stand still.
class UncachedClock final : public Clock {
 public:
  std::int64_t unix_ms() const noexcept override { return updated().unix_ms(); }
  std::int64_t steady_ms() const noexcept override { return updated().steady_ms(); }

 private:
  static NginxClock updated() noexcept {
    ngx_time_update();
    return {};
  }
};

// NGINX starts a cache manager process for each configuration, so its statics serve only that one.
// Returns whether there is more to write at once.
bool write_some_state(const MainConfig& config) {
  static const UncachedClock clock;
  static Zone zone(zone_memory(*config.zone), filter_memory(config));
  static DomainTable domains(zone_memory(*config.domain_zone));
  static StateWriter writer(config.state_path, zone, clock, []() -> std::string_view {
    domains.refresh();
    return domains.list();
  });
  static FaultLog faults("the state in " + config.state_path);
  const StateWriter::Stepped stepped = writer.step();
  if (!stepped.fault.empty()) faults.fault(stepped.fault);
  return stepped.has_more;
}

ngx_msec_t manage_state(void* config) noexcept {
  // A killed master leaves this process running, and its lock would shut the next NGINX out.
  if (getppid() != ngx_parent) ngx_quit = 1;
  bool has_more = false;
  guarded(ngx_cycle->log, [&] { has_more = write_some_state(*static_cast<MainConfig*>(config)); });
  return has_more ? 1 : StateWriter::kStepEveryMs;
}

}  // namespace

void declare_state(ngx_conf_t* cf, MainConfig& config) {
  if (config.state_path.empty()) return;
  ngx_path_t* path = &place_in_pool<ngx_path_t>(cf->pool);
  path->name = borrowed(config.state_path);
  path->manager = manage_state;
  path->data = &config;
  path->conf_file = cf->conf_file->file.name.data;
  path->line = cf->conf_file->line;
  if (ngx_add_path(cf, &path) != NGX_OK) {
    throw std::invalid_argument("edgelink_state_path needs a folder of its own");
  }
}

void start_from_state(const MainConfig& config, ngx_log_t* log) {
  Zone zone(zone_memory(*config.zone), filter_memory(config));
  if (config.state_path.empty() || ngx_test_config != 0 || !zone.saved().is_new.exchange(false))
    return;
  const std::string subject = "the state in " + config.state_path;
  try {
    const std::optional<std::string> list = read_state(config.state_path, zone, UncachedClock());
    if (!list) return;
    // With links that are too old to serve, the edge is ready only once it has read the log.
    const std::int64_t age_ms = zone.log().lag_ms(NginxClock().steady_ms());
    zone.log().has_been_ready = age_ms < config.longest_stale_ms;
    DomainTable domains(zone_memory(*config.domain_zone));
    if (!domains.refresh()) domains.publish(*list);
    log_line(NGX_LOG_NOTICE, log,
             subject + " had " + std::to_string(zone.cache().stats().links) + " links");
  } catch (const std::exception& error) {
    log_line(NGX_LOG_WARN, log, subject + " is ignored: " + error.what());
  }
}

}  // namespace edgelink
