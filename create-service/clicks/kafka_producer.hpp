#pragma once

#include <cstddef>
#include <memory>
#include <span>
#include <stop_token>
#include <string>
#include <vector>

#include "create-service/base/settings.hpp"

struct rd_kafka_s;

namespace edgelink {

// A librdkafka producer for the topic in the `kafka` settings. It is for one thread at a time.
class KafkaProducer {
 public:
  struct Message {
    std::string key;
    std::string value;
  };
  struct Delivery {
    std::vector<Message> messages;
    std::size_t confirmed = 0;
    std::string error;  // why one was not
  };

  // Throws BadSetting.
  explicit KafkaProducer(const Settings& settings);

  // Sends the messages, and waits for Kafka's answers until the timeout or a stop.
  void deliver(std::span<Delivery> deliveries, Duration timeout, const std::stop_token& stop);

  // Logs the library's errors. Call it now and then.
  void poll();

  // Why the brokers cannot say that the topic takes messages; empty if they can.
  std::string find_fault(Duration timeout);

  // Why this librdkafka may fail with these settings, however right they are; else empty.
  std::string library_warning() const;

 private:
  void create_client();

  const Settings& settings_;
  std::unique_ptr<rd_kafka_s, void (*)(rd_kafka_s*)> client_;
};

}  // namespace edgelink
