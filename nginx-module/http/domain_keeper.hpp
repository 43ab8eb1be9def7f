#pragma once

#include <array>
#include <cstdint>
#include <string_view>

#include "nginx-module/backends/backends.hpp"
#include "nginx-module/backends/event_loop.hpp"
#include "nginx-module/cache/domain_table.hpp"
#include "nginx-module/http/config.hpp"

namespace edgelink {

// Keeps a worker's DomainTable filled. The list comes with the change log. Redis holds a copy, so
// that an edge that starts while PostgreSQL is down can still tell which link a request means.
class DomainKeeper {
 public:
  DomainKeeper(const MainConfig& config, const Clock& clock, Backends& backends);

  void on_polled(std::string_view list);
  // Call after every poll. It writes only what is new, or due again.
  void copy_to_redis();
  // For a request that found no list: seeks one, and says whether to go on waiting.
  bool is_list_coming();
  // Names a host that is nobody's in the log, at most once a minute.
  void log_unknown(std::string_view host);

  DomainTable table;

 private:
  void ask_redis();

  const Clock& clock_;
  Backends& backends_;
  const std::int64_t redis_ttl_ms_;
  FaultLog faults_{"domains"};
  // By a hash of the host. Visitors can make names up, so this also bounds the lines in all.
  std::array<std::int64_t, 64> quiet_until_ms_{};
  std::int64_t copy_due_at_ms_ = 0;
  std::int64_t ask_due_at_ms_ = 0;
  bool is_asking_ = false;
  bool has_polled_ = false;
};

}  // namespace edgelink
