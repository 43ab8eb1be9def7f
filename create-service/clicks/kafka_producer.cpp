#include "create-service/clicks/kafka_producer.hpp"

#include <librdkafka/rdkafka.h>

#include <array>
#include <chrono>
#include <stdexcept>
#include <tuple>
#include <utility>

#include "common/text.hpp"
#include "create-service/base/log.hpp"

namespace edgelink {
namespace {

constexpr int kKafkaPollMs = 100;

// `kafka.properties` overrides these. The partitioner is that of Kafka's Java clients.
constexpr std::pair<const char*, const char*> kKafkaDefaults[] = {{"client.id", "edgelink"},
                                                                  {"partitioner", "murmur2_random"},
                                                                  {"compression.type", "lz4"},
                                                                  {"log_level", "4"}};

using KafkaConfig = std::unique_ptr<rd_kafka_conf_t, decltype(&rd_kafka_conf_destroy)>;
using KafkaErrorText = std::array<char, 512>;

void on_delivery(rd_kafka_t* /*client*/, const rd_kafka_message_t* message, void* /*opaque*/) {
  auto& delivery = *static_cast<KafkaProducer::Delivery*>(message->_private);
  if (message->err == RD_KAFKA_RESP_ERR_NO_ERROR) {
    ++delivery.confirmed;
  } else if (message->err != RD_KAFKA_RESP_ERR__PURGE_QUEUE &&
             message->err != RD_KAFKA_RESP_ERR__PURGE_INFLIGHT) {
    delivery.error = rd_kafka_err2str(message->err);
  }
}

KafkaConfig kafka_config(const Settings& settings) {
  KafkaConfig config(rd_kafka_conf_new(), rd_kafka_conf_destroy);
  const auto set = [&](std::string_view setting, std::string_view name, std::string_view value) {
    // The library's own message would quote the value, which may be a secret.
    const rd_kafka_conf_res_t result = rd_kafka_conf_set(config.get(), std::string(name).c_str(),
                                                         std::string(value).c_str(), nullptr, 0);
    if (result == RD_KAFKA_CONF_OK) return;
    settings.refuse(setting, (result == RD_KAFKA_CONF_UNKNOWN
                                  ? "has a property that librdkafka does not know: "
                                  : "has a value that librdkafka does not take for ") +
                                 std::string(name));
  };
  for (const auto& [name, value] : kKafkaDefaults) {
    set("kafka.brokers", name, value);
  }
  set("kafka.brokers", "bootstrap.servers", settings.text("kafka.brokers"));
  for (const std::string_view setting : {"kafka.properties", "kafka.property_files"}) {
    for (std::string_view value : settings.text_list(setting)) {
      if (value.find('=') == std::string_view::npos) {
        settings.refuse(setting, "must have items such as name=value");
      }
      const std::string_view name = trimmed(take_until(value, '='));
      const std::string text(trimmed(value));
      try {
        set(setting, name, setting == "kafka.properties" ? text : read_secret_file(text));
      } catch (const std::invalid_argument& error) {
        settings.refuse(setting, std::string("names a file that cannot be used: ") + error.what());
      }
    }
  }
  rd_kafka_conf_set_dr_msg_cb(config.get(), on_delivery);
  rd_kafka_conf_set_log_cb(config.get(), [](const rd_kafka_t*, int, const char*, const char* text) {
    log_warning("Kafka's client reports a fault", {{"error", text}});
  });
  return config;
}

}  // namespace

KafkaProducer::KafkaProducer(const Settings& settings)
    : settings_(settings), client_(nullptr, rd_kafka_destroy) {
  create_client();
}

// Before 2.6.1 the library's last SCRAM message is malformed, in a way that only Kafka 4 refuses.
std::string KafkaProducer::library_warning() const {
  constexpr int kFirstVersionWithRightScram = 0x02060100;
  KafkaErrorText mechanism{};
  std::size_t size = mechanism.size();
  rd_kafka_conf_get(rd_kafka_conf(client_.get()), "sasl.mechanisms", mechanism.data(), &size);
  if (rd_kafka_version() >= kFirstVersionWithRightScram ||
      !std::string_view(mechanism.data()).starts_with("SCRAM")) {
    return {};
  }
  return std::string(
             "Kafka 4 refuses SCRAM from librdkafka before 2.6.1 with 'Invalid credentials', and "
             "this is librdkafka ") +
         rd_kafka_version_str();
}

void KafkaProducer::create_client() {
  KafkaConfig config = kafka_config(settings_);
  KafkaErrorText error{};
  rd_kafka_t* const client =
      rd_kafka_new(RD_KAFKA_PRODUCER, config.get(), error.data(), error.size());
  if (client == nullptr) {
    settings_.refuse("kafka.properties", std::string("does not suit librdkafka: ") + error.data());
  }
  std::ignore = config.release();  // the client owns it now
  client_.reset(client);
}

void KafkaProducer::poll() {
  rd_kafka_poll(client_.get(), 0);
  // After a fatal error a client sends nothing more.
  if (rd_kafka_fatal_error(client_.get(), nullptr, 0) != RD_KAFKA_RESP_ERR_NO_ERROR)
    create_client();
}

void KafkaProducer::deliver(std::span<Delivery> deliveries, Duration timeout,
                            const std::stop_token& stop) {
  const auto deadline = std::chrono::steady_clock::now() + timeout;
  const char* const topic = settings_.text("kafka.topic").c_str();
  for (Delivery& delivery : deliveries) {
    delivery.error = "no answer in " + format_duration(timeout);
  }
  for (Delivery& delivery : deliveries) {
    for (Message& message : delivery.messages) {
      const rd_kafka_resp_err_t error =
          rd_kafka_producev(client_.get(), RD_KAFKA_V_TOPIC(topic),
                            RD_KAFKA_V_KEY(message.key.data(), message.key.size()),
                            RD_KAFKA_V_VALUE(message.value.data(), message.value.size()),
                            RD_KAFKA_V_OPAQUE(&delivery), RD_KAFKA_V_END);
      if (error != RD_KAFKA_RESP_ERR_NO_ERROR) delivery.error = rd_kafka_err2str(error);
    }
  }
  // The library points into `deliveries` until it has reported on every message.
  while (rd_kafka_flush(client_.get(), kKafkaPollMs) != RD_KAFKA_RESP_ERR_NO_ERROR) {
    if (stop.stop_requested() || std::chrono::steady_clock::now() > deadline) {
      rd_kafka_purge(client_.get(), RD_KAFKA_PURGE_F_QUEUE | RD_KAFKA_PURGE_F_INFLIGHT);
    }
  }
}

std::string KafkaProducer::find_fault(Duration timeout) {
  const std::unique_ptr<rd_kafka_topic_t, decltype(&rd_kafka_topic_destroy)> topic(
      rd_kafka_topic_new(client_.get(), settings_.text("kafka.topic").c_str(), nullptr),
      rd_kafka_topic_destroy);
  if (!topic) return rd_kafka_err2str(rd_kafka_last_error());
  const rd_kafka_metadata_t* metadata = nullptr;
  rd_kafka_resp_err_t error = rd_kafka_metadata(client_.get(), 0, topic.get(), &metadata,
                                                static_cast<int>(timeout.count()));
  if (error == RD_KAFKA_RESP_ERR_NO_ERROR) {
    error = metadata->topic_cnt == 1 ? metadata->topics[0].err : RD_KAFKA_RESP_ERR__UNKNOWN_TOPIC;
    rd_kafka_metadata_destroy(metadata);
  }
  return error == RD_KAFKA_RESP_ERR_NO_ERROR ? "" : rd_kafka_err2str(error);
}

}  // namespace edgelink
