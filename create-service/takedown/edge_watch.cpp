#include "create-service/takedown/edge_watch.hpp"

#include <algorithm>
#include <utility>

#include "create-service/base/log.hpp"
#include "create-service/base/stop.hpp"
#include "create-service/links/log/revocation_notices.hpp"

namespace edgelink {
namespace {

// Edges usually report within milliseconds. The pause grows, so that waiting out a silent one takes
// few readings.
constexpr Duration kFirstReadingPause{2};
constexpr Duration kLongestReadingPause{50};
// Saves asking PostgreSQL at every reading.
constexpr Duration kRollLifetime{200};

}  // namespace

EdgeWatch::EdgeWatch(const Settings& settings, Edges& edges)
    : edges_(edges),
      reader_([this](const std::stop_token& stop) { read_while_wanted(stop); }),
      listener_([this, &settings](const std::stop_token& stop) {
        const auto on_notice = [this] {
          const std::lock_guard lock(mutex_);
          announce();
        };
        listen_for_revocations(settings, on_notice, stop);
      }) {}

void EdgeWatch::watch_for(std::int64_t seq, Deadline deadline) {
  const std::lock_guard lock(mutex_);
  wanted_seq_ = is_wanted() ? std::max(wanted_seq_, seq) : seq;
  deadline_ = deadline;
  applied_seq_ = 0;
  wanted_.notify_one();
}

std::int64_t EdgeWatch::applied_seq() const {
  const std::lock_guard lock(mutex_);
  return applied_seq_;
}

void EdgeWatch::wait_for_news(std::uint64_t& news_seen, Duration longest,
                              const std::stop_token& stop) {
  std::unique_lock lock(mutex_);
  announced_.wait_for(lock, stop, longest, [&] { return news_ != news_seen; });
  news_seen = news_;
}

bool EdgeWatch::is_wanted() const {
  return applied_seq_ < wanted_seq_ && std::chrono::steady_clock::now() < deadline_;
}

void EdgeWatch::announce() {
  ++news_;
  announced_.notify_all();
}

void EdgeWatch::read_while_wanted(const std::stop_token& stop) {
  Duration pause = kFirstReadingPause;
  Deadline last_deadline;
  Edges::Roll roll;
  Deadline roll_lapses_at;
  while (!stop.stop_requested()) {
    std::unique_lock lock(mutex_);
    if (!wanted_.wait(lock, stop, [this] { return is_wanted(); })) return;
    if (std::exchange(last_deadline, deadline_) != deadline_) pause = kFirstReadingPause;
    const std::int64_t wanted = wanted_seq_;
    lock.unlock();

    std::int64_t applied = 0;
    try {
      if (std::chrono::steady_clock::now() >= roll_lapses_at) {
        roll = edges_.roll();
        roll_lapses_at = std::chrono::steady_clock::now() + kRollLifetime;
      }
      applied = edges_.applied_by_all(roll);
    } catch (const std::exception& error) {
      // The purge then waits out its delay, and the job that reviews the edges reports the outage.
      log_debug("cannot read the edges' positions", {{"error", error.what()}});
    }
    lock.lock();
    if (applied > applied_seq_) {
      applied_seq_ = applied;
      announce();
    }
    if (applied >= wanted) continue;
    wanted_.wait_for(lock, stop, pause, [&] { return deadline_ != last_deadline; });
    pause = std::min(pause + Duration(1), kLongestReadingPause);
  }
}

}  // namespace edgelink
