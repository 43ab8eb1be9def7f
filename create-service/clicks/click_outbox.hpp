#pragma once

#include <cstdint>
#include <vector>

#include "create-service/base/jobs.hpp"
#include "create-service/base/settings.hpp"
#include "create-service/clicks/click_rows.hpp"
#include "create-service/postgres/postgres.hpp"

// Clicks for Kafka enter an outbox in the transaction that counts them, and leave it once Kafka has
// confirmed them. So each is published at least once, and counting never waits for Kafka.

namespace edgelink {

inline bool publishes_clicks(const Settings& settings) {
  return !settings.text("kafka.brokers").empty();
}

// Whether any instance that publishes has run in the last hour or so.
bool an_instance_publishes(Connection& connection);

void append_to_outbox(Connection& connection, const std::vector<LinkRows>& links);

struct OutboxBacklog {
  std::int64_t clicks = 0;
  std::int64_t bytes = 0;  // as kafka.backlog_megabytes counts them
  Duration age{};          // of the oldest
};

OutboxBacklog outbox_backlog(Database& database);

// The jobs that publish the outbox and bound it. Any number of instances may run them. Throws
// BadSetting.
std::vector<Job> kafka_jobs(const Settings& settings, Database& database);

}  // namespace edgelink
