#include "nginx-module/clicks/click_counter.hpp"

#include <algorithm>
#include <random>

#include "common/redis_keys.hpp"

namespace edgelink {
namespace {

// Redis trims by length, so the length is chosen to make the stream about this large.
constexpr std::size_t kStreamBytes = 256 << 20;
constexpr std::size_t kMaxStreamEntries = 200'000;
// Alike clicks share a row, so while Redis takes nothing, fewer and longer batches save memory.
constexpr std::int64_t kBackloggedSealMs = 10'000;

}  // namespace

std::int64_t random_click_id() {
  std::random_device source;
  return std::uniform_int_distribution<std::int64_t>()(source);
}

ClickCounter::ClickCounter(const ClickOptions& options, ClickTransport& transport,
                           std::uint32_t worker_number)
    : agents_(options.extra_bots),
      writer_(random_click_id()),
      reporter_(options.generation ^ worker_number),
      open_(static_cast<std::uint64_t>(random_click_id())),
      transport_(transport),
      max_held_bytes_(options.max_held_bytes) {}

void ClickCounter::count(LinkKey key, const Visit& visit, std::int64_t now_ms) noexcept {
  ReferrerBuffer referrer;
  const ClickRow row = click_row(key, visit, now_ms, agents_, referrer);
  if (!open_.add(row)) [[unlikely]] {
    seal(now_ms);
    open_.add(row);
  }
}

void ClickCounter::flush(std::int64_t now_ms) noexcept {
  while (!held_.empty() && now_ms - held_.front().id.sealed_ms > kClickHoldMs) {
    drop_oldest();
  }
  if (held_.empty() || now_ms - sealed_through_ms_ >= kBackloggedSealMs) seal(now_ms);
  report_due_ = true;
  failed_since_flush_ = false;
  send_all();
}

void ClickCounter::finish(std::int64_t now_ms) noexcept {
  seal(now_ms);
  if (!std::exchange(finished_, true)) report_due_ = true;
  failed_since_flush_ = false;
  send_all();
}

void ClickCounter::abandon() noexcept {
  const auto ignore_reply = [](bool /*accepted*/) {};
  try {
    for (; !held_.empty(); drop_oldest()) {
      send_batch(held_.front(), ignore_reply);
    }
    if (report_due_) send_report(ignore_reply);
  } catch (...) {
    while (!held_.empty()) {
      drop_oldest();
    }
  }
  report_due_ = false;
}

void ClickCounter::seal(std::int64_t now_ms) noexcept {
  sealed_through_ms_ = now_ms;
  if (open_.clicks() == 0) return;
  try {
    const ClickBatchId id{.sealed_ms = now_ms, .writer = writer_, .sequence = ++sequence_};
    held_.push_back({.id = id, .clicks = open_.clicks(), .bytes = open_.encode(id)});
    const std::size_t size = held_.back().bytes.size();
    held_bytes_ += size;
    mean_batch_bytes_ = (mean_batch_bytes_ * 63 + size) / 64;
  } catch (...) {
    losses_.dropped += open_.clicks();
  }
  try {
    fit_in_memory();
  } catch (...) {
    drop_oldest();
  }
  open_.clear();
}

void ClickCounter::fit_in_memory() {
  for (HeldBatch& batch : held_) {
    if (held_bytes_ <= max_held_bytes_) return;
    if (batch.has_breakdown) give_up_breakdown(batch);
  }
  while (held_bytes_ > max_held_bytes_) {
    drop_oldest();
  }
}

// The full batch may have reached Redis with only the reply lost. The smaller one keeps its id and
// its totals, so the service still counts those clicks once.
void ClickCounter::give_up_breakdown(HeldBatch& batch) {
  open_.clear();
  for (const ClickRow& row : decode_click_batch(batch.bytes).rows) {
    open_.add(row.without_breakdown());
  }
  std::string smaller = open_.encode(batch.id);
  held_bytes_ -= batch.bytes.size() - smaller.size();
  batch.bytes.swap(smaller);
  batch.has_breakdown = false;
  losses_.without_breakdown += batch.clicks;
}

void ClickCounter::release_oldest() noexcept {
  held_bytes_ -= held_.front().bytes.size();
  held_.pop_front();
}

void ClickCounter::drop_oldest() noexcept {
  losses_.dropped += held_.front().clicks;
  release_oldest();
}

// One command at a time, so that a backlog never crowds out the lookups on the same connection.
void ClickCounter::send_all() noexcept {
  if (std::exchange(in_send_all_, true)) return;
  while (!awaiting_reply_ && !failed_since_flush_ && (!held_.empty() || report_due_)) {
    awaiting_reply_ = true;
    try {
      send_next();
    } catch (...) {
      on_reply(false);
    }
  }
  in_send_all_ = false;
}

// A report follows the last held batch, so every click sealed by then is in the stream or dropped.
void ClickCounter::send_next() {
  if (held_.empty()) {
    send_report([this, was_finished = finished_](bool accepted) {
      if (accepted && was_finished == finished_) report_due_ = false;
      on_reply(accepted);
    });
    return;
  }
  send_batch(held_.front(), [this, sequence = held_.front().id.sequence](bool accepted) {
    if (accepted && !held_.empty() && held_.front().id.sequence == sequence) release_oldest();
    on_reply(accepted);
  });
}

void ClickCounter::send_batch(const HeldBatch& batch, std::function<void(bool)> done) {
  const std::string max_length =
      std::to_string(std::min(kMaxStreamEntries, kStreamBytes / (mean_batch_bytes_ + 1)));
  const std::string_view command[] = {"XADD", kClickStreamKey,  "MAXLEN",   "~", max_length,
                                      "*",    kClickBatchField, batch.bytes};
  transport_.send(command, std::move(done));
}

void ClickCounter::send_report(std::function<void(bool)> done) {
  const std::string reporter = std::to_string(reporter_);
  const std::string progress =
      finished_ ? std::string(kWriterFinished) : std::to_string(sealed_through_ms_);
  const std::string_view command[] = {"HSET", kClickWritersKey, reporter, progress};
  transport_.send(command, std::move(done));
}

void ClickCounter::on_reply(bool accepted) noexcept {
  awaiting_reply_ = false;
  failed_since_flush_ = !accepted;
  send_all();
}

}  // namespace edgelink
