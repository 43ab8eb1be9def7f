#include "create-service/clicks/click_outbox.hpp"

#include <fmt/format.h>

#include <chrono>
#include <functional>
#include <memory>
#include <stop_token>
#include <string>

#include "create-service/base/json.hpp"
#include "create-service/base/log.hpp"
#include "create-service/base/problem.hpp"
#include "create-service/clicks/click_metrics.hpp"
#include "create-service/clicks/kafka_producer.hpp"
#include "create-service/clicks/period_sums.hpp"
#include "create-service/postgres/lease.hpp"

namespace edgelink {
namespace {

// At most 70,000 messages, which librdkafka's own queue holds.
constexpr std::size_t kOutboxChunksAtOnce = 16;
// No transaction stays open while Kafka is awaited. The outbox is leased instead, for a little
// longer than that wait.
constexpr Duration kDeliveryTimeout{8000};
constexpr Duration kOutboxLease{10'000};
// Every instance with Kafka's settings renews this lease, so that those without them know.
constexpr const char* kPublisherSeen = "kafka_settings";

// A chunk counts as 1 KiB at least, so that the limit on bytes also bounds the number of chunks.
constexpr const char* kChunkBytes = "greatest(octet_length(rows), 1024)";

// The members of Json objects would be allocated one by one, so a message is written as text. Only
// the domain and the code can hold characters that need escaping.
std::string click_message(std::string_view chunk_name, std::size_t position, const ClickRow& row) {
  const ClickCounts counts = counts_of(row);
  const auto [referrer, country, device] = breakdown_labels(row);
  const auto label = [&](std::string_view text) {
    return counts.bots > 0 ? std::string("null") : fmt::format("\"{}\"", text);
  };
  return fmt::format(R"({{"id":"{}-{}","domain":{},"code":{},"minute":"{}","clicks":{},"bots":{},)"
                     R"("referrer":{},"country":{},"device":{}}})",
                     chunk_name, position, json_text(row.key.domain), json_text(row.key.code),
                     format_rfc3339(from_unix_ms(std::int64_t{row.minute} * 60'000)), counts.clicks,
                     counts.bots, label(referrer), label(country), label(device));
}

// Returns whether there may be more to publish.
bool publish_some(Database& database, KafkaProducer& producer, const std::stop_token& stop) {
  const Result chunks = database.query(
      "SELECT id, name, rows FROM click_outbox ORDER BY id LIMIT $1", {kOutboxChunksAtOnce});
  if (chunks.empty()) return false;
  std::vector<KafkaProducer::Delivery> deliveries(chunks.size());
  for (std::size_t i = 0; i < chunks.size(); ++i) {
    DecodedClicks clicks;
    clicks.add(chunks[i].bytes(2));
    for (std::size_t position = 0; const ClickRow& row : clicks.rows) {
      deliveries[i].messages.push_back(
          {joined(row.key), click_message(chunks[i].text(1), position++, row)});
    }
  }
  producer.deliver(deliveries, kDeliveryTimeout, stop);

  std::vector<std::int64_t> delivered;
  std::string error;
  for (std::size_t i = 0; i < chunks.size(); ++i) {
    const KafkaProducer::Delivery& delivery = deliveries[i];
    const std::size_t unconfirmed = delivery.messages.size() - delivery.confirmed;
    kafka_messages.add({"delivered"}, delivery.confirmed);
    kafka_messages.add({"failed"}, unconfirmed);
    if (unconfirmed == 0) {
      delivered.push_back(chunks[i].integer(0));
    } else {
      error = delivery.error;
    }
  }
  database.query("DELETE FROM click_outbox WHERE id = ANY ($1::bigint[])", {delivered});
  if (delivered.size() < chunks.size())
    throw Unavailable("Kafka did not confirm some clicks: " + error);
  return chunks.size() == kOutboxChunksAtOnce;
}

// Drops the oldest chunks, until at most $1 bytes are left.
constexpr const char* kShrinkOutbox = R"(
    WITH dropped AS (
        DELETE FROM click_outbox WHERE id <= (
            SELECT max(id) FROM (SELECT id, sum({}) OVER (ORDER BY id DESC) AS bytes
                                 FROM click_outbox) AS newer WHERE bytes > $1)
        RETURNING clicks)
    UPDATE click_losses SET clicks = clicks + lost, last_at = now()
    FROM (SELECT sum(clicks) AS lost FROM dropped) AS sums WHERE place = 'kafka' AND lost > 0
    RETURNING lost)";

void watch_outbox(const Settings& settings, Database& database, const std::stop_token& /*stop*/) {
  const std::int64_t max_bytes = settings.integer("kafka.backlog_megabytes") << 20;
  Lease(database, kPublisherSeen, std::chrono::hours(1)).seize();
  const OutboxBacklog backlog = outbox_backlog(database);
  kafka_backlog.set(static_cast<double>(backlog.clicks));
  kafka_backlog_age.set(std::chrono::duration<double>(backlog.age).count());
  if (backlog.bytes > max_bytes) {
    for (const Row dropped : database.query(fmt::format(kShrinkOutbox, kChunkBytes), {max_bytes})) {
      log_error("Kafka's backlog overflowed", {{"clicks", dropped.integer(0)}});
    }
  }
  const Result lost = database.query("SELECT clicks FROM click_losses WHERE place = 'kafka'");
  kafka_overflow.set_total({settings.text("kafka.topic")}, lost[0].integer(0));
}

}  // namespace

bool an_instance_publishes(Connection& connection) {
  return is_lease_held(connection, kPublisherSeen);
}

void append_to_outbox(Connection& connection, const std::vector<LinkRows>& links) {
  std::vector<ClickChunk> chunks;
  for (const LinkRows rows : links) {
    add_to_chunks(chunks, rows);
  }
  connection.query(
      "INSERT INTO click_outbox (clicks, rows) SELECT unnest($1::bigint[]), unnest($2::bytea[])",
      {array_of(chunks, &ClickChunk::clicks), array_of(chunks, &ClickChunk::bytes)});
}

OutboxBacklog outbox_backlog(Database& database) {
  const Result sums = database.query(fmt::format(
      "SELECT coalesce(sum(clicks), 0), coalesce(sum({}), 0), "
      "greatest(ceil(extract(epoch FROM now() - min(queued_at)) * 1000), 0) FROM click_outbox",
      kChunkBytes));
  return {sums[0].integer(0), sums[0].integer(1), Duration(sums[0].integer(2))};
}

std::vector<Job> kafka_jobs(const Settings& settings, Database& database) {
  if (!publishes_clicks(settings)) return {};
  const Duration interval = settings.duration("clicks.interval");
  const auto producer = std::make_shared<KafkaProducer>(settings);
  if (const std::string warning = producer->library_warning(); !warning.empty())
    log_warning("Kafka may refuse this client", {{"reason", warning}});
  const auto publish = [&database, producer, lease = Lease(database, "kafka", kOutboxLease)](
                           const std::stop_token& stop) {
    producer->poll();
    try {
      while (!stop.stop_requested() && lease.take() && publish_some(database, *producer, stop)) {
      }
    } catch (...) {
      lease.release();  // another instance may reach Kafka
      throw;
    }
    lease.release();
  };
  return {{"kafka_publisher", interval, publish},
          {"kafka_backlog", interval * 5,
           std::bind_front(watch_outbox, std::cref(settings), std::ref(database))}};
}

}  // namespace edgelink
