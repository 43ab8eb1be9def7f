#pragma once

#include <atomic>
#include <cstddef>
#include <cstdint>
#include <deque>
#include <functional>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "common/click_batch.hpp"

namespace edgelink {

class ClickTransport {
 public:
  virtual ~ClickTransport() = default;

  // Empty if Redis gave no answer, or an error. An answer that is no number is 0.
  using Reply = std::optional<std::int64_t>;

  // Sends one Redis command. Its bytes last only until `done` is called or this returns. `done` is
  // called exactly once, now or later, unless the counter is gone or this throws.
  virtual void send(std::span<const std::string_view> command, std::function<void(Reply)> done) = 0;
};

std::int64_t random_click_id();

// Construct it before the fork, once for each configuration that is loaded.
struct ClickOptions {
  std::vector<std::string> extra_bots;
  std::size_t max_held_bytes = 16 << 20;
  // The service waits for every worker that has reported, and a killed one never reports again. So
  // a report is named by this and the worker's number, and its replacement reports under that name.
  std::int64_t generation = random_click_id();
};

// Clicks that were dropped, or that lost their referrer, country and device. Bots are included.
struct ClickLosses {
  std::uint64_t dropped = 0;
  std::uint64_t without_breakdown = 0;
};

// Where one worker's clicks stand.
struct ClickBalance {
  std::int64_t writer = 0;
  std::uint64_t accepted = 0;     // in the batches that Redis has confirmed
  std::uint64_t unconfirmed = 0;  // held by the worker alone
};

// A worker's balance in shared memory. A worker that is killed cannot say what it held, and that is
// minutes of clicks if Redis was down. So its replacement reports that from here.
class ClickLedger {
 public:
  // Clicks move from unconfirmed to accepted. Written in this order, a kill between the two
  // writes leaves them in both counts, and never in neither.
  void write(const ClickBalance& balance) noexcept {
    writer_ = balance.writer;
    accepted_ = balance.accepted;
    unconfirmed_ = balance.unconfirmed;
  }

  ClickBalance take() noexcept {
    return {writer_.load(), accepted_.exchange(0), unconfirmed_.exchange(0)};
  }

 private:
  std::atomic<std::int64_t> writer_{0};
  std::atomic<std::uint64_t> accepted_{0};
  std::atomic<std::uint64_t> unconfirmed_{0};
};

// Sums one worker's clicks and sends them to the click stream. Construct it after the fork: it
// draws the id that tells its batches from other workers'. Times are Unix milliseconds.
class ClickCounter {
 public:
  ClickCounter(const ClickOptions& options, ClickTransport& transport,
               std::uint32_t worker_number = 0);
  ClickCounter(const ClickCounter&) = delete;
  ClickCounter& operator=(const ClickCounter&) = delete;

  // Never calls the transport, and allocates only when a batch fills up.
  void count(LinkKey key, const Visit& visit, std::int64_t now_ms) noexcept;

  // Call once a second, with or without clicks. It also retries what failed. How long a batch has
  // been held is measured in these calls, because the time of day can jump.
  void flush(std::int64_t now_ms) noexcept;

  // Call in place of flush() once the worker is exiting, as often as wanted.
  void finish(std::int64_t now_ms) noexcept;

  // Whether Redis has yet to confirm something: an exiting worker should wait briefly.
  bool pending() const noexcept { return open_.clicks() > 0 || !held_.empty() || report_due_; }

  // Call after finish() when there is no more time to wait. It sends what is unconfirmed all at
  // once, in case it still arrives, and counts it as dropped.
  void abandon() noexcept;

  // Call before abandon(). It offers the held batches to `keep`, and lets go of them if that is
  // true.
  void hand_over(const std::function<bool(std::string_view)>& keep);
  // Takes on the batches that another worker handed over, best while none are held. They keep their
  // ids, so one that Redis has already counts once.
  void adopt(std::string_view batches);
  bool holds_batches() const noexcept { return !held_.empty(); }

  ClickBalance balance() const noexcept;

  // Also reports what Redis had accepted from a worker that was killed, so that the service notices
  // if Redis has lost that.
  void inherit(const ClickBalance& killed) noexcept { inherited_ = killed; }

  // The losses since the last call.
  ClickLosses take_losses() noexcept { return std::exchange(losses_, {}); }

 private:
  using Reply = ClickTransport::Reply;

  struct BatchLabel {
    ClickBatchId id;
    std::uint64_t clicks = 0;
    bool has_breakdown = true;
    // Only once it is handed over: its writer's clicks before it, and its length.
    std::uint64_t clicks_before = 0;
    std::size_t handed_bytes = 0;
  };
  struct HeldBatch : BatchLabel {
    std::int64_t sealed_at_flush = 0;
    std::string bytes;
  };

  bool is_own(const HeldBatch& batch) const noexcept { return batch.id.writer == writer_; }

  void seal(std::int64_t now_ms) noexcept;
  void fit_in_memory();
  void give_up_breakdown(HeldBatch& batch);
  void release_oldest() noexcept;
  void drop_oldest() noexcept;
  void send_next() noexcept;
  void measure_stream();
  void on_stream_measured(std::int64_t bytes) noexcept;
  void send_batch(const HeldBatch& batch, std::function<void(Reply)> done);
  void send_report(std::function<void(Reply)> done);
  void on_reply(bool go_on) noexcept;

  AgentClassifier agents_;
  std::int64_t writer_;
  std::int64_t reporter_;
  ClickBatchBuilder open_;

  ClickTransport& transport_;
  std::size_t max_held_bytes_;
  std::deque<HeldBatch> held_;
  std::size_t held_bytes_ = 0;
  std::int64_t sequence_ = 0;
  std::int64_t sealed_through_ms_ = 0;
  std::uint64_t accepted_clicks_ = 0;  // in the batches that Redis has confirmed
  ClickBalance inherited_;
  ClickLosses losses_;

  std::int64_t flushes_ = 0;
  std::int64_t confirmed_reports_ = 0;
  std::int64_t stream_full_until_flush_ = 0;
  std::int64_t bytes_until_measuring_ = 0;

  bool finished_ = false;
  bool report_due_ = false;  // the service has not been told of sealed_through_ms_ or finished_
  bool awaiting_reply_ = false;
};

}  // namespace edgelink
