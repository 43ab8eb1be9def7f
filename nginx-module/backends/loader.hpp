#pragma once

#include <cstdint>
#include <functional>
#include <optional>

#include "nginx-module/backends/postgres_pool.hpp"
#include "nginx-module/lookup/preload.hpp"

namespace edgelink {

// Reads pages of keys for the filter of known codes, and with preload pages of whole links. Pages
// of the table would delay a poll or a lookup that came behind them, so they have connections of
// their own while a load lasts. Pages of the log are small as a rule, and use the lookups'.
class Loader {
 public:
  // Only the worker for which `holds_lease` is true loads.
  Loader(EventLoop& loop, const BackendConfig& config, Zone& zone, PostgresPool& lookups,
         std::function<bool()> holds_lease);

  // For when the zone's cursor has moved.
  void wake() noexcept { step_.post(); }

 private:
  void tick();
  void step();
  PostgresConnection* connection_for_log();
  PostgresConnection* connection_for_table();
  void read_page(PostgresConnection& connection, const CodePageRequest& request);
  bool take_page(const CodePageRequest& request, const PostgresRows& rows, bool has_links,
                 std::int64_t epoch_when_asked);

  EventLoop& loop_;
  const BackendConfig& config_;
  Zone& zone_;
  const Preload preload_;
  PostgresPool& lookups_;
  const std::function<bool()> holds_lease_;
  // The largest page keeps a worker from its visitors for a millisecond or two.
  AdaptiveLimit table_page_size_;
  // These have a lookup's timeout, in which a distant connection may deliver far less.
  AdaptiveLimit log_page_size_{100, 100, 2000};
  bool is_reading_ = false;
  bool needs_primary_ = false;
  std::int64_t await_replica_until_ms_ = 0;
  bool has_warned_of_filter_ = false;
  bool has_warned_of_zone_ = false;
  Timer tick_{[this] { tick(); }};
  Timer step_{[this] { step(); }};
  std::optional<PostgresPool> pool_;
};

}  // namespace edgelink
