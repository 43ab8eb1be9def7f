#include <fmt/format.h>

#include <chrono>
#include <cstdint>
#include <string>

#include "common/redis_keys.hpp"
#include "common/text.hpp"
#include "create-service/clicks/click_outbox.hpp"
#include "create-service/clicks/click_stream.hpp"
#include "create-service/clicks/kafka_producer.hpp"
#include "create-service/clicks/log_import.hpp"
#include "tools/doctor/checks.hpp"

namespace edgelink {
namespace {

constexpr std::int64_t kWorstClickWaitMs = 60'000;
constexpr std::int64_t kWorstJournalWaitMs = 3'600'000;
constexpr Duration kWorstKafkaWait{60'000};
constexpr Duration kWorstLogSilence{3'600'000};
constexpr Duration kKafkaPatience{5000};

// A loss is a fault for an hour, and worth a mention for a week.
void examine_loss(Database& database, std::string_view place, std::string_view what,
                  const std::string& fix, Findings& findings) {
  for (const Row loss : database.query(
           "SELECT clicks, date_trunc('second', last_at), last_at > now() - interval '1h' "
           "FROM click_losses WHERE place = $1 AND last_at > now() - interval '7d'",
           {place})) {
    const std::string finding = fmt::format("{} clicks in all {}, the last at {}.", loss.integer(0),
                                            what, format_rfc3339(loss.time(1)));
    loss.boolean(2) ? findings.fault(finding, fix) : findings.advise(finding, fix);
  }
}

// An entry's id starts with the time at which Redis took it.
std::int64_t oldest_entry_age_ms(Redis& redis, std::int64_t now_ms) {
  const RedisReply head =
      redis.run({"XRANGE", std::string(kClickStreamKey), "-", "+", "COUNT", "1"});
  if (head.elements.empty()) return 0;
  std::string_view id = head.elements[0].elements.at(0).text;
  return now_ms - parse_number<std::int64_t>(take_until(id, '-')).value_or(now_ms);
}

void examine_counting(Database& database, Redis& redis, Findings& findings) {
  constexpr const char* kServiceFix =
      "Start `edgelink serve` with this Redis, or look in its log for why click jobs fail.";
  const std::int64_t now_ms = unix_ms(current_time());
  const Result coverage =
      database.query("SELECT counted_through_ms, merged_through_ms FROM click_coverage");
  const std::int64_t counted_ms = coverage[0].integer(0);
  const std::int64_t merged_ms = coverage[0].integer(1);
  const std::int64_t lag_ms = now_ms - counted_ms;
  if (const std::int64_t waited_ms = oldest_entry_age_ms(redis, now_ms);
      waited_ms > kWorstClickWaitMs) {
    findings.fault(fmt::format("Clicks have waited in Redis for {} s.", waited_ms / 1000),
                   kServiceFix);
  } else if (counted_ms == 0) {
    findings.ok("None have been counted yet, and none have waited long.");
  } else if (lag_ms < -kWorstClickWaitMs) {
    findings.fault("The counts are dated in the future, so a clock has been wrong.",
                   "Correct the clocks. A running `edgelink serve` then mends the date.");
  } else if (lag_ms > kSilentWriterWaitMs + kWorstClickWaitMs) {
    findings.fault(fmt::format("Nothing has been counted for {} s.", lag_ms / 1000), kServiceFix);
  } else if (lag_ms > kWorstClickWaitMs) {
    findings.advise(fmt::format("The counts are {} s behind.", lag_ms / 1000),
                    "Check that `edgelink serve` runs, and that every edge reaches Redis. An edge "
                    "that was killed is waited for, for 5 minutes.");
  } else if (merged_ms > 0 && now_ms - merged_ms > kWorstJournalWaitMs) {
    findings.advise("Some counted clicks have not reached their links' days in an hour.",
                    "Look in the service's log for why click_journal fails.");
  } else {
    findings.ok("Clicks are being counted.");
  }
}

}  // namespace

void examine_clicks(Service& service, Findings& findings) {
  examine_counting(service.database(), *service.redis(), findings);
  examine_loss(service.database(), "redis", "were lost in Redis",
               "Set `maxmemory-policy volatile-lru`, leave 256 MiB free for the click stream, and "
               "keep `edgelink serve` running. See the table click_batches_set_aside too.",
               findings);
  for (const EdgeStatus& edge : service.edges().current()) {
    if (!edge.heartbeat) continue;
    const auto dropped = edge.heartbeat->counters.find("clicks_dropped");
    if (dropped == edge.heartbeat->counters.end() || dropped->second == 0) continue;
    findings.advise(
        fmt::format("Edge {} has dropped {} clicks since it started.", edge.name, dropped->second),
        "Its NGINX error log says when and why: Redis was out of reach, the click stream was full, "
        "or a worker died.");
  }
}

void examine_cdn_logs(Service& service, Findings& findings) {
  for (const auto& [key_id, silence, last_fault, has_pushed] : log_senders(service.database())) {
    if (silence > kWorstLogSilence) {
      findings.fault(fmt::format("The API key {} has pushed no CDN logs for {} minutes.", key_id,
                                 silence / std::chrono::minutes(1)),
                     "Check that CDN's log job, or edgelink-varnish-logs. If it is no longer in "
                     "use, revoke the key.");
    } else if (!has_pushed) {
      findings.advise(fmt::format("The API key {} has not pushed CDN logs yet.", key_id),
                      "Set up that CDN's log job as docs/guides/cdn-logs.md says.");
    } else if (!last_fault.empty()) {
      findings.advise(
          fmt::format("The API key {} pushes lines that cannot be read: {}.", key_id, last_fault),
          "Set that CDN's log format as docs/guides/cdn-logs.md gives it.");
    } else {
      findings.ok(fmt::format("The API key {} pushes CDN logs.", key_id));
    }
  }
}

void examine_kafka(Service& service, Findings& findings) {
  const Settings& settings = service.settings();
  const OutboxBacklog backlog = outbox_backlog(service.database());
  if (!publishes_clicks(settings)) {
    if (backlog.clicks == 0) return;
    return findings.advise(
        fmt::format("{} clicks wait for Kafka, but kafka.brokers is not set.", backlog.clicks),
        "Set it, or give them up by emptying the table click_outbox.");
  }
  const std::string& topic = settings.text("kafka.topic");
  KafkaProducer producer(settings);
  if (const std::string warning = producer.library_warning(); !warning.empty()) {
    findings.advise(warning + ".",
                    "For Kafka 4, run the service on Debian 13, or use another sasl.mechanism.");
  }
  if (const std::string fault = producer.find_fault(kKafkaPatience); !fault.empty()) {
    findings.fault(
        fmt::format("The topic {} cannot be reached: {}. {} clicks wait.", topic, fault,
                    backlog.clicks),
        "Start Kafka and create the topic, or correct the [kafka] settings. Counting goes on.");
  } else if (backlog.age > kWorstKafkaWait) {
    findings.fault(fmt::format("{} clicks wait for Kafka, the oldest for {} s.", backlog.clicks,
                               backlog.age.count() / 1000),
                   "Start `edgelink serve`, or look in its log for why kafka_publisher fails.");
  } else {
    findings.ok(fmt::format("The topic {} answers, and {} clicks wait.", topic, backlog.clicks));
  }
  examine_loss(service.database(), "kafka", "overflowed the backlog unpublished",
               "Raise kafka.backlog_megabytes. `edgelink clicks export` has their counts.",
               findings);
}

}  // namespace edgelink
