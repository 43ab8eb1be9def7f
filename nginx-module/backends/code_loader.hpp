#pragma once

#include <cstdint>
#include <functional>
#include <optional>

#include "nginx-module/backends/adaptive_limit.hpp"
#include "nginx-module/backends/postgres_pool.hpp"
#include "nginx-module/lookup/zone.hpp"

namespace edgelink {

// Loads the zone's known codes from the primary, a page at a time. Pages would delay a poll or a
// lookup that came behind them, so they have connections of their own while the load lasts.
class CodeLoader {
 public:
  // Only the worker for which `holds_lease` is true loads.
  CodeLoader(EventLoop& loop, const BackendConfig& config, Zone& zone,
             std::function<bool()> holds_lease);

 private:
  std::optional<CodePageRequest> next_page() const;
  void tick();
  void read_page();
  void on_rows(const CodePageRequest& request, const PostgresRows& rows);

  EventLoop& loop_;
  const BackendConfig& config_;
  Zone& zone_;
  const std::function<bool()> holds_lease_;
  // The largest page keeps a worker from its visitors for about a millisecond.
  AdaptiveLimit page_size_{100, 1000, 10'000};
  std::int64_t load_at_last_tick_ = 0;
  std::int64_t settled_load_ = 0;
  bool has_warned_ = false;
  Timer tick_{[this] { tick(); }};
  Timer read_soon_{[this] { read_page(); }};
  std::optional<PostgresPool> pool_;
};

}  // namespace edgelink
