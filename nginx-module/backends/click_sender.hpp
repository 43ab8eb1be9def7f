#pragma once

#include <cstdint>
#include <functional>

#include "nginx-module/backends/claim_reader.hpp"
#include "nginx-module/backends/click_shelf.hpp"
#include "nginx-module/clicks/click_counter.hpp"

namespace edgelink {

// Runs a worker's ClickCounter on the event loop: flushes it each second, and holds up a graceful
// exit, briefly, until Redis has its last batch.
class ClickSender final : ClickTransport {
 public:
  ClickSender(EventLoop& loop, const ClickOptions& options, const RedisServer& server,
              ClickLedger& ledger, ClickShelf shelf, const ClaimReader& claim);
  ~ClickSender() override;

  void count(LinkKey key, const Visit& visit, std::int64_t now_ms) noexcept {
    counter_.count(key, visit, now_ms);
    if (ngx_exiting != 0) tick_.delay_exit(true);
  }

 private:
  void send(RedisCommand command, std::function<void(Reply)> done) override;
  void tick();
  void report_losses() noexcept;

  EventLoop& loop_;
  ClickLedger& ledger_;
  ClickShelf shelf_;
  const ClaimReader& claim_;
  // Not the lookups' connection, where a large batch would hold up their replies.
  RedisClient redis_;
  FaultLog drops_{"clicks"};
  std::uint64_t dropped_ = 0;
  ClickCounter counter_;
  std::int64_t next_flush_ms_;
  std::int64_t give_up_at_ms_ = 0;
  Timer tick_{[this] { tick(); }};
};

}  // namespace edgelink
