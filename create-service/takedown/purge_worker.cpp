#include "create-service/takedown/purge_worker.hpp"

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
#include "create-service/cdn/purge_allowance.hpp"
#include "create-service/cdn/purge_metrics.hpp"
#include "create-service/cdn/purge_queue.hpp"
#include "create-service/links/domains/domains.hpp"
#include "create-service/postgres/losses.hpp"

namespace edgelink {
namespace {

constexpr Duration kFirstPurgeBackoff{250};
constexpr Duration kLongestPurgeBackoff{15'000};
constexpr Duration kLongestPauseAfterRefusal{1000};
constexpr Duration kTokenWait{150};
constexpr Duration kProgressInterval{2000};
constexpr std::size_t kMaxPurgeErrorBytes = 300;

class PurgeWorker {
 public:
  PurgeWorker(const Settings& settings, Database& database, const Domains& domains, const Cdn& cdn,
              EdgeWatch& watch, Duration standby, std::stop_token stop)
      : database_(database),
        cdn_(cdn),
        domains_(domains),
        queue_(database, {cdn.name, cdn.kind, cdn.domains, cdn.aliases, cdn.rate.window},
               settings.duration("purge.delay"), settings.duration("purge.repeat_delay")),
        watch_(watch),
        delay_(settings.duration("purge.delay")),
        timeout_(settings.duration("purge.timeout")),
        stop_(std::move(stop)),
        standby_(standby),
        batch_limit_(cdn.batch) {}

  void run() {
    // Prometheus sees a counter rise only if it has seen it before.
    log_gaps.add({queue_.cursor().consumer()}, 0);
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
    hasten_what_edges_have_applied();
    const auto state = registered_ ? queue_.state() : std::nullopt;
    if (!state) {
      queue_.register_cdn();
      registered_ = true;
      return true;
    }
    if (state->clock_went_back) {
      queue_.rewind();
      log_warning("the clock went back; purges were rescheduled", {{"cdn", cdn_.name}});
      return true;
    }
    if (state->log_has_gap) {
      const std::int64_t links = queue_.bridge_gap();
      log_gaps.add({queue_.cursor().consumer()});
      log_error("the change log was pruned past a CDN's cursor; purging from the links' history",
                {{"cdn", cdn_.name}, {"links", links}});
      report_loss(database_, Loss::kLogChanges, queue_.cursor().consumer());
      return true;
    }
    const bool more_news = state->log_has_news && pull();
    if (!has_waited_for_others(state->is_due) || !queue_.cursor().claim()) return more_news;
    const bool called = call_under_lease();
    queue_.cursor().release();
    if (!called && !more_news) pause_for(kTokenWait, stop_);
    return true;
  }

  // Returns whether more changes are waiting.
  bool pull() {
    // Taken first, so that it passes before the purges fall due by themselves. One that is refused
    // after that is put off, and must not be hastened.
    const EdgeWatch::Deadline deadline = std::chrono::steady_clock::now() + delay_;
    const PurgeQueue::Pulled pulled = queue_.pull();
    if (pulled.revocations) {
      awaited_.push_back({*pulled.revocations, deadline});
      watch_.watch_for(pulled.revocations->through, deadline);
    }
    return pulled.has_more;
  }

  // The delay is there for the edges, so it ends as soon as all of them have the change.
  void hasten_what_edges_have_applied() {
    const auto now = std::chrono::steady_clock::now();
    std::erase_if(awaited_, [&](const Awaited& each) { return each.deadline <= now; });
    const std::int64_t applied = watch_.applied_seq();
    while (!awaited_.empty() && awaited_.front().seqs.through <= applied) {
      queue_.hasten(awaited_.front().seqs);
      awaited_.pop_front();
    }
  }

  // Whether something has been due for the whole of standby_.
  bool has_waited_for_others(bool is_due) {
    if (!is_due) {
      due_since_.reset();
      return false;
    }
    const auto now = std::chrono::steady_clock::now();
    if (!due_since_) due_since_ = now;
    return now - *due_since_ >= standby_;
  }

  // Returns false if there was nothing that it might send.
  bool call_under_lease() {
    // Another instance may have made a call, or failed one, since the last look.
    const auto state = queue_.state();
    if (!state || !state->is_due) return false;
    std::vector<QueuedPurge> purges = queue_.due_purges(batch_limit_);
    const auto urgent = std::count_if(purges.begin(), purges.end(),
                                      [](const QueuedPurge& purge) { return purge.urgent; });
    purges.resize(allowed_tags(cdn_, state->seconds_until_full, static_cast<std::size_t>(urgent),
                               purges.size()));
    if (purges.empty()) {
      check_receipt();
      return false;
    }
    try {
      purge(purges);
      // Aliases may keep the queue busy for good, and a takedown's proof must not wait for them.
      if (urgent == 0) check_receipt();
    } catch (const PurgeFailure& failure) {
      if (!stop_.stop_requested()) back_off(purges, report(failure), state->failures + 1);
    }
    return true;
  }

  void purge(const std::vector<QueuedPurge>& purges) {
    domains_.refresh();  // A link's domain may have been added a moment ago.
    PurgeBatch batch;
    for (const QueuedPurge& purge : purges) {
      const LinkKey key{purge.domain, purge.code};
      batch.tags.push_back(purge_tag_text(key));
      batch.urls.push_back(domains_.short_url(key));
    }
    const HttpReply reply = send(cdn_.purger->purge_request(batch));
    queue_.note_accepted(purges, cdn_.purger->accept(batch, reply),
                         refill_seconds(cdn_, purges.size()));
    purged_tags.add({cdn_.name}, purges.size());
    if (purges.size() < batch_limit_) batch_limit_ = cdn_.batch;
  }

  // A refusal halves the batch until the backlog is gone. That finds a limit lower than the one
  // configured, and singles out a link that is always refused, which then waits apart.
  void back_off(const std::vector<QueuedPurge>& purges, const PurgeFailure& failure, int failures) {
    Duration pause = jittered_backoff(failures, kFirstPurgeBackoff, kLongestPurgeBackoff);
    PurgeQueue::FailedCall call{.cause = cause_name(failure.cause), .message = failure.what()};
    if (failure.cause == PurgeFailure::Cause::kRefused) {
      if (purges.size() == 1) call.pause_links = std::min(4 * pause, kLongestPurgeBackoff);
      batch_limit_ = purges.size() == 1 ? cdn_.batch : purges.size() / 2;
      pause = std::min(pause, kLongestPauseAfterRefusal);
      call.refill_seconds = refill_seconds(cdn_, purges.size());
    }
    call.pause_cdn = std::max(pause, failure.retry_after);
    queue_.note_failed(purges, call);
  }

  // Asks whether an accepted purge is complete. Pausing the CDN would delay other purges, so a
  // failure here only postpones the question.
  void check_receipt() {
    const std::optional<std::string> receipt = queue_.due_receipt();
    if (!receipt) return;
    auto progress = Purger::Progress::kUnknownReceipt;  // stays, if its kind now gives none
    Duration pause = kProgressInterval;
    try {
      if (auto request = cdn_.purger->progress_request(*receipt)) {
        progress = cdn_.purger->progress(send(std::move(*request)));
      }
    } catch (const PurgeFailure& failure) {
      if (stop_.stop_requested()) return;
      progress = Purger::Progress::kRunning;
      pause = std::max(kLongestPurgeBackoff, report(failure).retry_after);
    }
    if (progress == Purger::Progress::kComplete) return queue_.note_complete(*receipt);
    queue_.note_incomplete(*receipt, progress == Purger::Progress::kUnknownReceipt, pause);
  }

  HttpReply send(OutgoingRequest request) {
    auto renew_at = std::chrono::steady_clock::now() + LogCursor::kLease / 3;
    request.timeout = timeout_;
    request.ca_file = cdn_.ca_file;
    request.cancelled = [&] {
      if (const auto now = std::chrono::steady_clock::now(); now >= renew_at) {
        renew_at = now + LogCursor::kLease / 3;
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
      queue_.cursor().claim();
    } catch (const std::exception& error) {
      log_debug("cannot renew a purge lease", {{"cdn", cdn_.name}, {"error", error.what()}});
    }
  }

  // Logs and counts it, and returns it with a message that is safe to store and show.
  PurgeFailure report(const PurgeFailure& failure) const {
    std::string message = failure.what();
    for (const std::string& secret : cdn_.secrets) {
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
  EdgeWatch& watch_;
  std::uint64_t news_seen_ = 0;
  const Duration delay_;
  std::deque<Awaited> awaited_;  // what this worker has queued and edges have yet to report
  const Duration timeout_;
  const std::stop_token stop_;
  HttpClient http_;
  const Duration standby_;
  std::optional<std::chrono::steady_clock::time_point> due_since_;
  std::size_t batch_limit_;
  bool registered_ = false;
};

}  // namespace

PurgeWorkers::PurgeWorkers(const Settings& settings, Database& database, const Domains& domains,
                           const Cdns& cdns, Edges& edges, Duration standby) {
  if (cdns.all.empty()) return;
  EdgeWatch& watch = watch_.emplace(settings, edges);
  for (const Cdn& cdn : cdns.all) {
    threads_.emplace_back([&, standby](std::stop_token stop) {
      PurgeWorker(settings, database, domains, cdn, watch, standby, std::move(stop)).run();
    });
  }
}

PurgeWorkers::~PurgeWorkers() {
  for (std::jthread& thread : threads_) {
    thread.request_stop();  // All at once, before any is joined.
  }
}

Job purge_job(const Settings& settings, Database& database, const Domains& domains,
              const Cdns& cdns, Edges& edges) {
  return {.name = "purge", .run = [&](const std::stop_token& stop) {
            const PurgeWorkers workers(settings, database, domains, cdns, edges);
            while (pause_for(std::chrono::hours(1), stop)) {
            }
          }};
}

}  // namespace edgelink
