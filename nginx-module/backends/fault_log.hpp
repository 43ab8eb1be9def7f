#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <utility>

#include "nginx-module/backends/nginx.hpp"

namespace edgelink {

// Logs one subject's faults, at most once in ten seconds.
class FaultLog {
 public:
  explicit FaultLog(std::string subject) : subject_(std::move(subject)) {}

  void fault(std::string_view cause) {
    if (logged_at_ != 0 && ngx_current_msec - logged_at_ < kQuietMs) {
      ++unlogged_;
      return;
    }
    // Servers' messages can span lines.
    std::string line = subject_ + ": ";
    for (const char c : cause.substr(0, kMaxCauseBytes)) {
      const bool blank = static_cast<unsigned char>(c) <= ' ';
      if (!blank || line.back() != ' ') line += blank ? ' ' : c;
    }
    if (line.back() == ' ') line.pop_back();
    if (unlogged_ > 0) line += " (and " + std::to_string(unlogged_) + " earlier faults)";
    log_line(NGX_LOG_ERR, ngx_cycle->log, line);
    logged_at_ = ngx_current_msec;
    unlogged_ = 0;
    has_logged_fault_ = true;
  }

  void recovered() {
    if (std::exchange(has_logged_fault_, false)) {
      log_line(NGX_LOG_WARN, ngx_cycle->log, subject_ + " answers again");
    }
  }

 private:
  static constexpr ngx_msec_t kQuietMs = 10'000;
  static constexpr std::size_t kMaxCauseBytes = 500;

  std::string subject_;
  ngx_msec_t logged_at_ = 0;
  std::uint64_t unlogged_ = 0;
  bool has_logged_fault_ = false;
};

}  // namespace edgelink
