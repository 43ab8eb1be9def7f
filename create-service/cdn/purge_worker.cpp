#include "create-service/cdn/purge_worker.hpp"

#include <algorithm>
#include <chrono>
#include <deque>
#include <functional>
#include <optional>
#include <stop_token>
#include <string>
#include <utility>

#include "common/purge_tag.hpp"
#include "create-service/base/backoff.hpp"
#include "create-service/base/log.hpp"
#include "create-service/base/printable.hpp"
#include "create-service/base/stop.hpp"
#include "create-service/cdn/purge_queue.hpp"
#include "create-service/links/domains/domains.hpp"
#include "create-service/links/log/log_cursor.hpp"
#include "create-service/postgres/losses.hpp"

namespace edgelink {
namespace {

constexpr Duration kFirstPurgeBackoff{250};
constexpr Duration kPurgeLease{3000};
constexpr Duration kLongestPauseAfterRefusal{1000};
constexpr Duration kTokenWait{150};
constexpr Duration kProgressInterval{2000};
constexpr std::size_t kMaxPurgeErrorBytes = 300;

Counter purged_tags{
    "edgelink_purged_tags_total", "Tags that a CDN accepted, in both passes.", {"cdn"}};
Counter purge_failures{"edgelink_purge_failures_total",
                       "Calls to a CDN that failed, by cause: credentials, rate_limited, "
                       "refused or unavailable.",
                       {"cdn", "cause"}};

class PurgeWorker {
 public:
  PurgeWorker(const Settings& settings, Database& database, const Domains& domains, const Cdn& cdn,
              EdgeWatch& watch, PurgeConditions conditions, std::stop_token stop)
      : database_(database),
        cdn_(cdn),
        domains_(domains),
        queue_(database, cdn, settings.duration("purge.delay"),
               settings.duration("purge.repeat_delay")),
        lease_(database, queue_.consumer(), kPurgeLease),
        watch_(watch),
        delay_(settings.duration("purge.delay")),
        timeout_(settings.duration("purge.timeout")),
        stop_(std::move(stop)),
        conditions_(std::move(conditions)),
        batch_limit_(cdn.batch) {}

  void run() {
    // Prometheus sees a counter rise only if it has seen it before.
    log_gaps.add({queue_.consumer()}, 0);
    using enum PurgeFailure::Cause;
    for (const PurgeFailure::Cause cause : {kCredentials, kRateLimited, kRefused, kUnavailable}) {
      purge_failures.add({cdn_.name, cause_name(cause)}, 0);
    }
    while (!stop_.stop_requested()) {
      try {
        if (!step()) watch_.wait_for_news(news_seen_, kLogPollInterval, stop_);
      } catch (const std::exception& error) {
        if (stop_.stop_requested()) return;
        log_warning("cannot follow the purge queue", {{"cdn", cdn_.name}, {"error", error.what()}});
        pause_for(std::chrono::seconds(1), stop_);
      }
    }
  }

 private:
  // Returns whether there may be more to do at once.
  bool step() {
    end_delays_for_edges_that_are_done();
    const auto state = registered_ ? queue_.state() : std::nullopt;
    if (!state) {
      queue_.register_cdn();
      registered_ = true;
      return true;
    }
    if (state->log_has_gap) {
      const std::int64_t links = queue_.bridge_gap();
      log_gaps.add({queue_.consumer()});
      log_error("the change log was pruned past a CDN's cursor; purging from the links' history",
                {{"cdn", cdn_.name}, {"links", links}});
      report_loss(database_, Loss::kLogChanges, queue_.consumer());
      return true;
    }
    const bool more_news = state->log_has_news && pull();
    if (!has_waited_for_others(state->is_due)) return more_news;
    if (const std::string refusal = conditions_.refusal(); !refusal.empty()) {
      log_warning("purges are held back", {{"cdn", cdn_.name}, {"reason", refusal}});
      return more_news;
    }
    if (!lease_.take()) return more_news;
    Duration rest(0);
    const bool called = call_under_lease(rest);
    lease_.release(rest);
    if (!called && !more_news) pause_for(kTokenWait, stop_);
    return true;
  }

  // Returns whether more changes are waiting.
  bool pull() {
    // A purge that the CDN refuses is put off, and end_delay() must not undo that. So this deadline
    // is taken first, and passes before the purges fall due by themselves.
    const EdgeWatch::Deadline deadline = std::chrono::steady_clock::now() + delay_;
    const PurgeQueue::Pulled pulled = queue_.pull();
    if (pulled.revocations) {
      awaited_.push_back({*pulled.revocations, deadline});
      watch_.watch_for(pulled.revocations->through, deadline);
    }
    return pulled.has_more;
  }

  // The delay is there for the edges, so it ends as soon as all of them have the change.
  void end_delays_for_edges_that_are_done() {
    const auto now = std::chrono::steady_clock::now();
    std::erase_if(awaited_, [&](const Awaited& each) { return each.deadline <= now; });
    const std::int64_t applied = watch_.applied_seq();
    while (!awaited_.empty() && awaited_.front().seqs.through <= applied) {
      queue_.end_delay(awaited_.front().seqs);
      awaited_.pop_front();
    }
  }

  // Whether something has been due for the whole standby.
  bool has_waited_for_others(bool is_due) {
    if (!is_due) {
      due_since_.reset();
      return false;
    }
    const auto now = std::chrono::steady_clock::now();
    if (!due_since_) due_since_ = now;
    return now - *due_since_ >= conditions_.standby;
  }

  // Returns false if there was nothing that it might send. After a failure, sets `rest` to how long
  // every instance should leave the CDN alone.
  bool call_under_lease(Duration& rest) {
    // Another instance may have made a call since the last look.
    const auto state = queue_.state();
    if (!state || !state->is_due) return false;
    std::vector<QueuedPurge> purges = queue_.due_purges(batch_limit_, last_lane_);
    const int priority = purges.empty() ? 0 : purges.front().priority;
    const auto leading = std::ranges::count(purges, priority, &QueuedPurge::priority);
    purges.resize(cdn_.allowed_tags(state->seconds_until_full, priority,
                                    static_cast<std::size_t>(leading), purges.size()));
    if (purges.empty()) {
      check_receipt();
      return false;
    }
    last_lane_ = purges.back().lane;
    try {
      purge(purges);
      // Others may keep the queue busy for good, and a takedown's proof must not wait for them.
      check_receipt();
    } catch (const PurgeFailure& failure) {
      if (!stop_.stop_requested()) rest = back_off(purges, report(failure), state->failures + 1);
    }
    return true;
  }

  void purge(const std::vector<QueuedPurge>& purges) {
    domains_.refresh();  // A link's domain may have been added a moment ago.
    PurgeBatch batch;
    for (const QueuedPurge& purge : purges) {
      // Whatever names no link purges the tag of the empty key.
      const LinkKey key = purge.code.empty() ? LinkKey{} : LinkKey{purge.domain, purge.code};
      batch.tags.push_back(purge_tag_text(key));
      batch.urls.push_back(domains_.short_url(key));
      batch.changes.push_back(purge.changes);
    }
    const HttpReply reply = send(cdn_.vendor->purge_request(cdn_.account, batch));
    queue_.note_accepted(purges, cdn_.vendor->accept(batch, reply));
    purged_tags.add({cdn_.name}, purges.size());
    if (purges.size() < batch_limit_) batch_limit_ = cdn_.batch;
  }

  // A refusal halves the batch until the backlog is gone. That finds a limit lower than the one
  // configured, and singles out a link that is always refused, which then waits apart.
  Duration back_off(const std::vector<QueuedPurge>& purges, const PurgeFailure& failure,
                    int failures) {
    Duration pause = jittered_backoff(failures, kFirstPurgeBackoff, kLongestPurgeBackoff);
    Duration pause_links(0);
    if (failure.cause == PurgeFailure::Cause::kRefused) {
      if (purges.size() == 1) pause_links = std::min(4 * pause, kLongestPurgeBackoff);
      batch_limit_ = purges.size() == 1 ? cdn_.batch : purges.size() / 2;
      pause = std::min(pause, kLongestPauseAfterRefusal);
    }
    queue_.note_failed(purges, failure, pause_links);
    return std::max(pause, failure.retry_after);
  }

  // Asks whether an accepted purge is complete. Pausing the CDN would delay other purges, so a
  // failure here only postpones the question.
  void check_receipt() {
    const std::optional<std::string> receipt = queue_.due_receipt();
    if (!receipt) return;
    const Vendor& vendor = *cdn_.vendor;
    try {
      // The receipt may be from a time when this name had another kind.
      queue_.note_progress(
          *receipt,
          vendor.progress == nullptr
              ? PurgeProgress::kUnknownReceipt
              : vendor.progress(send(vendor.progress_request(cdn_.account, *receipt))),
          kProgressInterval);
    } catch (const PurgeFailure& failure) {
      if (stop_.stop_requested()) return;
      report(failure);
      queue_.note_progress(*receipt, PurgeProgress::kRunning, kLongestPurgeBackoff);
    }
  }

  HttpReply send(OutgoingRequest request) {
    auto renew_at = std::chrono::steady_clock::now() + kPurgeLease / 3;
    request.timeout = timeout_;
    request.ca_file = cdn_.ca_file;
    request.cancelled = [&] {
      if (const auto now = std::chrono::steady_clock::now(); now >= renew_at) {
        renew_at = now + kPurgeLease / 3;
        renew_lease();
      }
      return stop_.stop_requested();
    };
    try {
      return http_.send(request);
    } catch (const HttpError& error) {
      throw PurgeFailure(PurgeFailure::Cause::kUnavailable, error.what());
    }
  }

  void renew_lease() const noexcept {
    try {
      lease_.take();
    } catch (const std::exception& error) {
      log_debug("cannot renew a purge lease", {{"cdn", cdn_.name}, {"error", error.what()}});
    }
  }

  // Logs and counts it, and returns it with a message that is safe to store and show.
  PurgeFailure report(const PurgeFailure& failure) const {
    std::string message = failure.what();
    for (const std::string& secret :
         {cdn_.account.token, cdn_.account.secret, cdn_.account.session_token}) {
      for (std::size_t at = 0;
           !secret.empty() && (at = message.find(secret, at)) != std::string::npos; at += 3) {
        message.replace(at, secret.size(), "***");
      }
    }
    message = printable(message.substr(0, kMaxPurgeErrorBytes));
    const std::string_view cause = cause_name(failure.cause);
    purge_failures.add({cdn_.name, cause});
    if (failure.cause == PurgeFailure::Cause::kCredentials) {
      log_error("a CDN refuses the purge credentials; its purges stay queued",
                {{"cdn", cdn_.name}, {"error", message}});
    } else {
      log_warning("a purge failed and will be tried again",
                  {{"cdn", cdn_.name}, {"cause", cause}, {"error", message}});
    }
    return {failure.cause, message, failure.retry_after};
  }

  struct Awaited {
    PurgeQueue::Seqs seqs;
    EdgeWatch::Deadline deadline;
  };

  Database& database_;
  const Cdn& cdn_;
  const Domains& domains_;
  const PurgeQueue queue_;
  const Lease lease_;
  EdgeWatch& watch_;
  std::uint64_t news_seen_ = 0;
  const Duration delay_;
  std::deque<Awaited> awaited_;  // what this worker has queued and edges have yet to report
  const Duration timeout_;
  const std::stop_token stop_;
  HttpClient http_;
  const PurgeConditions conditions_;
  std::optional<std::chrono::steady_clock::time_point> due_since_;
  std::size_t batch_limit_;
  std::string last_lane_;
  bool registered_ = false;
};

}  // namespace

PurgeWorkers::PurgeWorkers(const Settings& settings, Database& database, const Domains& domains,
                           const Cdns& cdns, const PurgeConditions& conditions) {
  if (cdns.all.empty()) return;
  EdgeWatch& watch = watch_.emplace(settings, conditions.read_applied);
  for (const Cdn& cdn : cdns.all) {
    threads_.emplace_back([&, conditions](std::stop_token stop) {
      PurgeWorker(settings, database, domains, cdn, watch, conditions, std::move(stop)).run();
    });
  }
}

PurgeWorkers::~PurgeWorkers() {
  for (std::jthread& thread : threads_) {
    thread.request_stop();  // All at once, before any is joined.
  }
}

}  // namespace edgelink
