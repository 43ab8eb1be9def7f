#include "nginx-module/clicks/click_counter.hpp"

#include <cstring>
#include <random>

#include "common/redis_keys.hpp"

namespace edgelink {
namespace {

// Redis can trim a stream only by length, and no worker knows how large the others' entries are.
// So workers ask Redis for the stream's size, and hold their batches while it is full. Redis walks
// the whole stream to answer, which is why they seldom ask.
constexpr std::int64_t kMaxStreamBytes = 256 << 20;
constexpr std::string_view kMaxStreamEntries = "200000";
constexpr std::int64_t kBytesPerMeasurement = 512 << 10;
constexpr std::int64_t kFlushesWhileFull = 10;

// Longer than an edge can serve while it is cut off.
constexpr std::int64_t kFlushesHeld = 7 * 24 * 3600;
// Redis may lose a report before the service has read it, so a killed worker's total is repeated.
constexpr std::int64_t kReportsOfInheritedTotal = 300;
// Alike clicks share a row, so while Redis takes nothing, fewer and longer batches save memory.
constexpr std::int64_t kFlushesPerBackloggedSeal = 10;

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
  ++flushes_;
  while (!held_.empty() && flushes_ - held_.front().sealed_at_flush > kFlushesHeld) {
    drop_oldest();
  }
  if (held_.empty() || flushes_ - held_.back().sealed_at_flush >= kFlushesPerBackloggedSeal)
    seal(now_ms);
  report_due_ = true;
  send_next();
}

void ClickCounter::finish(std::int64_t now_ms) noexcept {
  seal(now_ms);
  if (!std::exchange(finished_, true)) report_due_ = true;
  send_next();
}

void ClickCounter::abandon() noexcept {
  const auto ignore_reply = [](Reply /*reply*/) {};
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

void ClickCounter::hand_over(const std::function<bool(std::string_view)>& keep) {
  std::string batches;
  std::uint64_t own_clicks = accepted_clicks_;
  for (const HeldBatch& batch : held_) {
    BatchLabel label = static_cast<const BatchLabel&>(batch);
    label.handed_bytes = batch.bytes.size();
    if (is_own(batch)) label.clicks_before = std::exchange(own_clicks, own_clicks + batch.clicks);
    batches.append(reinterpret_cast<const char*>(&label), sizeof label).append(batch.bytes);
  }
  if (held_.empty() || !keep(batches)) return;
  held_.clear();
  held_bytes_ = 0;
  report_due_ = false;  // a report would say that they are in the stream
}

void ClickCounter::adopt(std::string_view batches) {
  while (!batches.empty()) {
    BatchLabel label;
    std::memcpy(&label, batches.data(), sizeof label);
    held_.push_back(
        {label, flushes_, std::string(batches.substr(sizeof label, label.handed_bytes))});
    held_bytes_ += label.handed_bytes;
    batches.remove_prefix(sizeof label + label.handed_bytes);
  }
}

ClickBalance ClickCounter::balance() const noexcept {
  std::uint64_t unconfirmed = open_.clicks();
  for (const HeldBatch& batch : held_) {
    unconfirmed += batch.clicks;
  }
  // Until Redis has taken something from this worker, it may not have heard the inherited total
  // either. That total is passed on, in case this worker dies too.
  if (accepted_clicks_ == 0) return {inherited_.writer, inherited_.accepted, unconfirmed};
  return {writer_, accepted_clicks_, unconfirmed};
}

void ClickCounter::seal(std::int64_t now_ms) noexcept {
  sealed_through_ms_ = now_ms;
  if (open_.clicks() == 0) return;
  try {
    const ClickBatchId id{.sealed_ms = now_ms, .writer = writer_, .sequence = ++sequence_};
    held_.push_back({BatchLabel{id, open_.clicks()}, flushes_, open_.encode(id)});
    held_bytes_ += held_.back().bytes.size();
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

// One command at a time, so that batches enter the stream in the order of their sequence. A report
// follows the last held batch, so every click sealed by then is in the stream or dropped.
void ClickCounter::send_next() noexcept try {
  const bool is_stream_full = flushes_ < stream_full_until_flush_;
  if (awaiting_reply_ || is_stream_full || (held_.empty() && !report_due_)) return;
  awaiting_reply_ = true;
  if (held_.empty()) {
    return send_report([this, was_finished = finished_](Reply reply) {
      if (reply) ++confirmed_reports_;
      if (reply && was_finished == finished_) report_due_ = false;
      on_reply(reply.has_value());
    });
  }
  if (bytes_until_measuring_ <= 0) return measure_stream();
  send_batch(held_.front(), [this, id = held_.front().id](Reply reply) {
    if (reply && !held_.empty() && held_.front().id == id) {
      if (is_own(held_.front())) accepted_clicks_ += held_.front().clicks;
      bytes_until_measuring_ -= std::ssize(held_.front().bytes);
      release_oldest();
    }
    on_reply(reply.has_value());
  });
} catch (...) {
  on_reply(false);
}

// A hosted Redis may lack MEMORY, or deny it to this user. Then each of the stream's entries is
// taken to be as large as this batch. If XLEN fails too, the batch is sent all the same.
void ClickCounter::measure_stream() {
  const std::string_view command[] = {"MEMORY", "USAGE", kClickStreamKey, "SAMPLES", "0"};
  transport_.send(command, [this, entry_bytes = std::ssize(held_.front().bytes)](Reply bytes) {
    if (bytes) return on_stream_measured(*bytes);
    const std::string_view count[] = {"XLEN", kClickStreamKey};
    transport_.send(count, [this, entry_bytes](Reply entries) {
      on_stream_measured(entries.value_or(0) * entry_bytes);
    });
  });
}

void ClickCounter::on_stream_measured(std::int64_t bytes) noexcept {
  if (bytes < kMaxStreamBytes) {
    bytes_until_measuring_ = kBytesPerMeasurement;
  } else {
    stream_full_until_flush_ = flushes_ + kFlushesWhileFull;
  }
  on_reply(true);
}

void ClickCounter::send_batch(const HeldBatch& batch, std::function<void(Reply)> done) {
  const std::string before = std::to_string(is_own(batch) ? accepted_clicks_ : batch.clicks_before);
  const std::string_view command[] = {
      "XADD", kClickStreamKey,  "MAXLEN",   "~", kMaxStreamEntries, "*", kClicksBeforeField,
      before, kClickBatchField, batch.bytes};
  transport_.send(command, std::move(done));
}

void ClickCounter::send_report(std::function<void(Reply)> done) {
  const std::string time = std::to_string(sealed_through_ms_);
  std::vector<std::string> words{"HSET", std::string(kClickWritersKey)};
  const auto add_total = [&](std::int64_t writer, std::uint64_t accepted) {
    words.push_back(std::string(kWriterTotalPrefix) + std::to_string(writer));
    words.push_back(std::to_string(accepted) + ' ' + time);
  };
  add_total(writer_, accepted_clicks_);
  words.push_back(std::to_string(reporter_));
  words.emplace_back(finished_ ? kWriterFinished : time);
  if (inherited_.accepted > 0 && confirmed_reports_ < kReportsOfInheritedTotal) {
    add_total(inherited_.writer, inherited_.accepted);
  }
  transport_.send(std::vector<std::string_view>(words.begin(), words.end()), std::move(done));
}

// After a failure, the next flush tries again.
void ClickCounter::on_reply(bool go_on) noexcept {
  awaiting_reply_ = false;
  if (go_on) send_next();
}

}  // namespace edgelink
