#pragma once

#include <optional>

#include "nginx-module/backends/backends.hpp"
#include "nginx-module/backends/click_sender.hpp"
#include "nginx-module/backends/loader.hpp"
#include "nginx-module/backends/log_poller.hpp"
#include "nginx-module/cache/huge_pages.hpp"
#include "nginx-module/http/config.hpp"
#include "nginx-module/http/domain_keeper.hpp"

namespace edgelink {

// Everything that one worker process owns. It is made after the fork and ends with the process, so
// nothing outlives its configuration.
class Worker {
 public:
  explicit Worker(const MainConfig& main);

  static void start(const MainConfig& main) { current_ = new Worker(main); }
  static void stop() noexcept;
  // A configuration with one of the module's locations always has one.
  static Worker& current() noexcept { return *current_; }

  const MainConfig& config;
  const AlignedAlias zone_mapping;
  Zone zone;
  EventLoop loop;
  Backends backends;
  Lookups lookups;
  DomainKeeper domains;
  AgentClassifier agents;
  std::optional<ClickSender> clicks;

 private:
  void report_health();
  void announce_when_saved();
  void send_heartbeat(bool stopped = false);

  static inline Worker* current_ = nullptr;

  LogPoller poller_;
  Loader loader_;
  bool announced_ready_ = false;
  std::int64_t seq_to_announce_ = 0;
  Timer announce_{[this] { announce_when_saved(); }};
  Timer health_{[this] { report_health(); }};
};

}  // namespace edgelink
