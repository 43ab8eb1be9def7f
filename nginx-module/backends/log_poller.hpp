#pragma once

#include <functional>
#include <optional>
#include <string_view>

#include "nginx-module/backends/postgres_links.hpp"
#include "nginx-module/lookup/log_follower.hpp"

namespace edgelink {

// Runs in every worker. The one that holds the zone's lease reads the change log, on connections of
// its own so that no flood of lookups can delay a takedown.
class LogPoller {
 public:
  static constexpr std::size_t kMaxChanges = 5000;

  // `on_progress` is called after every poll, and told whether it applied a disable or a restore.
  // `on_domains` is called before it if the poll brought the list of domains.
  LogPoller(EventLoop& loop, const BackendConfig& config, Zone& zone, PostgresLinks& lookups,
            std::function<void(std::string_view)> on_domains,
            std::function<void(bool revoked)> on_progress);
  LogPoller(const LogPoller&) = delete;
  LogPoller& operator=(const LogPoller&) = delete;
  ~LogPoller();

  bool holds_lease() const noexcept { return holds_lease_; }

 private:
  void tick();
  void poll_for_waiters();
  PostgresConnection* idle_connection();
  void poll_if_due();
  void on_rows(const PollRequest& request, bool with_domains, const PostgresRows& rows);

  EventLoop& loop_;
  const BackendConfig& config_;
  Zone& zone_;
  PostgresLinks& lookups_;
  const std::function<void(std::string_view)> on_domains_;
  const std::function<void(bool)> on_progress_;
  LogFollower follower_;
  AdaptiveLimit page_{50, 1000, kMaxChanges};
  FaultLog warnings_{"change log"};
  bool holds_lease_ = false;
  std::int64_t held_lease_at_ms_ = 0;
  std::int64_t domains_due_at_ms_ = 0;
  bool due_ = false;
  bool polling_ = false;
  Timer tick_{[this] { tick(); }};
  Timer waiters_tick_{[this] { poll_for_waiters(); }};
  Timer poll_soon_{[this] { poll_if_due(); }};
  std::optional<PostgresPool> pool_;
};

}  // namespace edgelink
