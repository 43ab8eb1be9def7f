#include "create-service/cdn/purge_worker.hpp"

#include <algorithm>
#include <boost/algorithm/string/replace.hpp>
#include <optional>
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
  PurgeWorker(const PurgeContext& context, const Cdn& cdn, EdgeWatch& watch, std::stop_token stop)
      : context_(context), cdn_(cdn), watch_(watch), stop_(std::move(stop)) {}

  void run() {
    // Prometheus sees a counter rise only if it has seen it before.
    log_gaps.add({queue_.consumer()}, 0);
    for (const char* cause : kPurgeFailureCauses) {
      purge_failures.add({cdn_.name, cause}, 0);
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
    // A first purge's delay is there for the edges, so it ends as soon as all have the change.
    if (const auto seq = std::min(watch_.applied_seq(), awaited_through_); seq > awaited_after_) {
      queue_.end_delay(awaited_after_, seq);
      awaited_after_ = seq;
    }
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
      report_loss(context_.database, Loss::kLogChanges, queue_.consumer());
      return true;
    }
    const bool more_news = state->log_has_news && pull();
    const auto now = std::chrono::steady_clock::now();
    due_since_ = state->is_due ? std::optional(due_since_.value_or(now)) : std::nullopt;
    if (!due_since_ || now - *due_since_ < context_.standby) return more_news;
    if (const std::string refusal = context_.refusal(); !refusal.empty()) {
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
    const PurgeQueue::Pulled pulled = queue_.pull();
    if (pulled.last_revocation != 0) {
      if (awaited_after_ == awaited_through_) awaited_after_ = pulled.after;
      awaited_through_ = pulled.last_revocation;
      watch_.watch_for(awaited_through_);
    }
    return pulled.has_more;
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
      // The queue may never be empty, and a proof must not wait for that to get its confirmation.
      check_receipt();
    } catch (const PurgeFailure& failure) {
      if (!stop_.stop_requested()) rest = back_off(purges, report(failure), state->failures + 1);
    }
    return true;
  }

  void purge(const std::vector<QueuedPurge>& purges) {
    context_.domains.refresh();  // A link's domain may have been added a moment ago.
    PurgeBatch batch;
    for (const QueuedPurge& purge : purges) {
      // Whatever names no link purges the tag of the empty key.
      const LinkKey key = purge.code.empty() ? LinkKey{} : LinkKey{purge.domain, purge.code};
      batch.tags.push_back(purge_tag_text(key));
      batch.urls.push_back(context_.domains.short_url(key));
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
    request.timeout = context_.settings.duration("purge.timeout");
    request.ca_file = cdn_.ca_file;
    request.cancelled = [&] {
      try {
        if (const auto now = std::chrono::steady_clock::now(); now >= renew_at) {
          renew_at = now + kPurgeLease / 3;
          lease_.take();
        }
      } catch (const std::exception& error) {
        log_debug("cannot renew a purge lease", {{"cdn", cdn_.name}, {"error", error.what()}});
      }
      return stop_.stop_requested();
    };
    try {
      return http_.send(request);
    } catch (const HttpError& error) {
      throw PurgeFailure(PurgeFailure::Cause::kUnavailable, error.what());
    }
  }

  // Logs and counts it, and returns it with a message that is safe to store and show.
  PurgeFailure report(const PurgeFailure& failure) const {
    std::string message = failure.what();
    for (const std::string& secret :
         {cdn_.account.token, cdn_.account.secret, cdn_.account.session_token}) {
      boost::replace_all(message, secret, "***");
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

  const PurgeContext& context_;
  const Cdn& cdn_;
  EdgeWatch& watch_;
  const std::stop_token stop_;
  const PurgeQueue queue_{context_.database, cdn_, context_.settings};
  const Lease lease_{context_.database, queue_.consumer(), kPurgeLease};
  HttpClient http_;
  std::uint64_t news_seen_ = 0;
  // The seqs that this worker has queued, and that some edge has yet to report.
  std::int64_t awaited_after_ = 0;
  std::int64_t awaited_through_ = 0;
  std::optional<std::chrono::steady_clock::time_point> due_since_;
  std::size_t batch_limit_ = cdn_.batch;
  std::string last_lane_;
  bool registered_ = false;
};

}  // namespace

void run_purge_workers(const Cdns& cdns, const PurgeContext& context, const std::stop_token& stop) {
  if (cdns.all.empty()) return;
  EdgeWatch watch(context.settings, context.read_applied);
  std::vector<std::jthread> threads;
  threads.reserve(cdns.all.size());
  for (const Cdn& cdn : cdns.all) {
    threads.emplace_back([&] { PurgeWorker(context, cdn, watch, stop).run(); });
  }
}

}  // namespace edgelink
