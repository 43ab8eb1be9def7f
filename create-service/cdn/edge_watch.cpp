#include "create-service/cdn/edge_watch.hpp"

#include <algorithm>
#include <atomic>
#include <utility>

#include "create-service/base/log.hpp"
#include "create-service/base/stop.hpp"
#include "create-service/postgres/postgres.hpp"

namespace edgelink {
namespace {

// A server that has vanished sends nothing, like one that has no news. So LISTEN is repeated.
constexpr std::chrono::seconds kListenAgainAfter{10};
constexpr Duration kStopCheckInterval{100};

}  // namespace

EdgeWatch::EdgeWatch(const Settings& settings, ReadApplied read_applied)
    : read_applied_(std::move(read_applied)),
      delay_(settings.duration("purge.delay")),
      reader_([this](const std::stop_token& stop) { read_while_wanted(stop); }),
      listener_([this, &settings](const std::stop_token& stop) { listen(settings, stop); }) {}

void EdgeWatch::watch_for(std::int64_t seq) {
  const std::lock_guard lock(mutex_);
  wanted_seq_ = is_wanted() ? std::max(wanted_seq_, seq) : seq;
  deadline_ = std::chrono::steady_clock::now() + delay_;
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

// Notices are lost while this connection is down, and a pooler passes none on. So workers poll too.
void EdgeWatch::listen(const Settings& settings, const std::stop_token& stop) {
  std::atomic<bool> interrupted = false;
  const std::stop_callback interrupt(stop, [&] { interrupted = true; });
  do {
    try {
      Connection connection(settings.text("postgres"), settings.duration("postgres_timeout"),
                            interrupted);
      if (!connection.has_own_session()) return;
      for (Deadline listen_at; !stop.stop_requested();) {
        if (const Deadline now = std::chrono::steady_clock::now(); now >= listen_at) {
          connection.run_script("LISTEN edgelink_revocations");
          listen_at = now + kListenAgainAfter;
        }
        if (!connection.wait_for_notice(kStopCheckInterval)) continue;
        const std::lock_guard lock(mutex_);
        announce();
      }
    } catch (const std::exception& error) {
      log_debug("cannot listen for revocations", {{"error", error.what()}});
    }
  } while (pause_for(std::chrono::seconds(1), stop));
}

void EdgeWatch::read_while_wanted(const std::stop_token& stop) {
  std::unique_lock lock(mutex_);
  while (wanted_.wait(lock, stop, [this] { return is_wanted(); }) && !stop.stop_requested()) {
    const Deadline deadline = deadline_;
    lock.unlock();
    std::int64_t applied = 0;
    try {
      applied = read_applied_();
    } catch (const std::exception& error) {
      // The purge then waits out its delay, and the job that reviews the edges reports the outage.
      log_debug("cannot read the edges' positions", {{"error", error.what()}});
    }
    lock.lock();
    if (applied > applied_seq_) {
      applied_seq_ = applied;
      announce();
    }
    // Edges usually report within milliseconds. The pause grows with the time waited, so that
    // waiting out a silent one takes few readings.
    const auto waited = std::chrono::steady_clock::now() - (deadline - delay_);
    const auto pause =
        std::clamp(std::chrono::ceil<Duration>(waited / 5), Duration(2), Duration(50));
    wanted_.wait_for(lock, stop, pause, [&] { return deadline_ != deadline; });
  }
}

}  // namespace edgelink
