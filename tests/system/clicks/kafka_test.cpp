#include <librdkafka/rdkafka.h>
#include <librdkafka/rdkafka_mock.h>

#include <map>
#include <memory>
#include <string>

#include "tests/system/clicks/click_fixture.hpp"

namespace edgelink::test {
namespace {

using testing::HasSubstr;

constexpr std::int16_t kProduceRequest = 0;

// With librdkafka's mock cluster of one broker, on loopback.
class Kafka : public ClickTest {
 protected:
  void SetUp() override {
    ClickTest::SetUp();
    rd_kafka_mock_topic_create(cluster.get(), "edgelink.clicks", 4, 1);
    service_options.environment["EDGELINK_KAFKA_BROKERS"] = brokers;
  }

  std::int64_t backlog() {
    return postgres().number("SELECT coalesce(sum(clicks), 0) FROM click_outbox");
  }

  void publish_all() {
    drain();
    wait_until("an empty outbox", [&] { return backlog() == 0; });
  }

  // By id, as a consumer that drops repeats has them. Each gains the member "key".
  std::map<std::string, Json> consume() {
    std::map<std::string, Json> messages;
    received = 0;
    for (const std::string& line :
         lines_of(run_ok({"kcat", "-C", "-b", brokers, "-t", "edgelink.clicks", "-e", "-q", "-X",
                          "fetch.wait.max.ms=10", "-f", "%k %s\n"}))) {
      Json message = Json::parse(line.substr(line.find(' ')));
      message["key"] = line.substr(0, line.find(' '));
      EXPECT_EQ(messages.emplace(message["id"], message).first->second, message);
      ++received;
    }
    return messages;
  }

  std::int64_t consumed_clicks() {
    std::int64_t clicks = 0;
    for (const auto& [id, message] : consume()) {
      clicks += message["clicks"].get<std::int64_t>();
    }
    return clicks;
  }

  const std::unique_ptr<rd_kafka_t, decltype(&rd_kafka_destroy)> handle{
      rd_kafka_new(RD_KAFKA_PRODUCER, nullptr, nullptr, 0), rd_kafka_destroy};
  const std::unique_ptr<rd_kafka_mock_cluster_t, decltype(&rd_kafka_mock_cluster_destroy)> cluster{
      rd_kafka_mock_cluster_new(handle.get(), 1), rd_kafka_mock_cluster_destroy};
  const std::string brokers = rd_kafka_mock_cluster_bootstraps(cluster.get());
  int received = 0;
};

TEST_F(Kafka, GetsEveryCountedClickFromEdgesAndLogsKeyedByLink) {
  const std::uint32_t minute = wall_minute();
  const std::string bytes = batch({{{"", "promo"}, minute, Device::kMobile, {'D', 'E'}, "t.co", 3},
                                   {{"", "promo"}, minute, Device::kBot, {}, "", 4},
                                   {{"", "missing"}, minute, Device::kMobile, {}, "", 7}});
  send(bytes);
  send(bytes);
  const Json hit{{"time", std::int64_t{minute} * 60},
                 {"cache", "hit"},
                 {"method", "GET"},
                 {"status", 302},
                 {"path", "/promo"}};
  EXPECT_EQ(cli({"clicks", "import", "-"}, hit.dump()).status, 0);
  publish_all();

  std::vector<Json> messages;
  for (auto [id, message] : consume()) {
    message.erase("id");
    messages.push_back(message);
  }
  const auto expected = [&](int clicks, int bots, const Json& referrer, const Json& country,
                            const Json& device) {
    return Json{{"domain", ""},       {"code", "promo"},  {"minute", time_of_minute(minute)},
                {"clicks", clicks},   {"bots", bots},     {"referrer", referrer},
                {"country", country}, {"device", device}, {"key", "/promo"}}
        .dump();
  };
  std::vector<std::string> texts(messages.size());
  std::ranges::transform(messages, texts.begin(), [](const Json& one) { return one.dump(); });
  EXPECT_THAT(texts,
              testing::UnorderedElementsAre(expected(3, 0, "t.co", "DE", "mobile"),
                                            expected(0, 4, nullptr, nullptr, nullptr),
                                            expected(1, 0, "(direct)", "(unknown)", "other")));
  EXPECT_THAT(cli({"doctor"}).out, HasSubstr("The topic edgelink.clicks answers"));
}

TEST_F(Kafka, GetsWhatAnInstanceWithoutItsSettingsCounts) {
  service();
  wait_until("the publisher's mark", [&] {
    return !postgres().sql("SELECT FROM leases WHERE name = 'kafka_settings'").empty();
  });
  service().stop();
  service().options().environment.erase("EDGELINK_KAFKA_BROKERS");
  service().start();
  send(promo_batch(5));
  drain();
  EXPECT_EQ(backlog(), 5);
}

TEST_F(Kafka, IsSentTheSameIdsAgainAfterAKilledService) {
  postgres().sql(R"(
      CREATE FUNCTION wait() RETURNS trigger LANGUAGE plpgsql
      AS 'BEGIN PERFORM pg_advisory_xact_lock(1); RAISE ''killed''; END';
      CREATE TRIGGER wait BEFORE DELETE ON click_outbox FOR EACH ROW EXECUTE FUNCTION wait())");
  SqlSession blocker(postgres().conninfo());
  blocker.sql("SELECT pg_advisory_lock(1)");
  send(promo_batch(5));
  service();
  wait_until("a delivery that is being recorded", [&] {
    return !postgres()
                .sql("SELECT FROM pg_locks WHERE NOT granted AND (classid, objid) = (0, 1)")
                .empty();
  });
  service().kill();
  blocker.sql("SELECT pg_advisory_unlock(1)");
  postgres().sql("DROP TRIGGER wait ON click_outbox; DELETE FROM leases");
  service().start();
  publish_all();
  EXPECT_EQ(consumed_clicks(), 5);
  EXPECT_EQ(received, 2);
}

TEST_F(Kafka, GetsTheTotalsFromTwoInstancesDespiteErrors) {
  rd_kafka_mock_push_request_errors(
      cluster.get(), kProduceRequest, 3, RD_KAFKA_RESP_ERR_NOT_LEADER_FOR_PARTITION,
      RD_KAFKA_RESP_ERR__TRANSPORT, RD_KAFKA_RESP_ERR_TOPIC_AUTHORIZATION_FAILED);
  const Service second(connected(service_options));
  for (std::uint32_t clicks = 1; clicks <= 5; ++clicks) {
    send(promo_batch(clicks));
    drain();
  }
  publish_all();
  EXPECT_EQ(total(), 15);
  EXPECT_EQ(consumed_clicks(), 15);
}

TEST_F(Kafka, BeingDownStopsNoCountingAndOverflowIsCounted) {
  service_options.settings = "[kafka]\nbacklog_megabytes = 1";
  rd_kafka_mock_broker_set_down(cluster.get(), 1);
  std::vector<std::string> hosts(2000);
  std::vector<ClickRow> rows;
  for (std::string& host : hosts) {
    host = std::to_string(rows.size()) + std::string(90, 'h');
    rows.push_back({{"", "promo"}, wall_minute(), Device::kMobile, {}, host});
  }
  for (int i = 0; i < 6; ++i) {
    send(batch(rows));
  }
  drain();
  EXPECT_EQ(total(), 12'000);
  const auto overflow = [&] {
    return postgres().number("SELECT clicks FROM click_losses WHERE place = 'kafka'");
  };
  ASSERT_TRUE(eventually([&] {
    const std::string metrics = service().metrics();
    return overflow() > 0 &&
           contains(metrics, "edgelink_kafka_backlog_clicks " + std::to_string(backlog())) &&
           contains(metrics, R"(overflow_clicks_total{topic="edgelink.clicks"} )" +
                                 std::to_string(overflow()));
  }));
  EXPECT_EQ(backlog() + overflow(), 12'000);

  service().stop();
  rd_kafka_mock_broker_set_up(cluster.get(), 1);
  EXPECT_THAT(cli({"doctor"}).out, HasSubstr("overflowed the backlog"));
  service().start();
  publish_all();
  EXPECT_EQ(consumed_clicks() + overflow(), 12'000);
}

TEST_F(Kafka, TakesTheLibrarysSettingsAndNeverShowsASecret) {
  const TempDir files;
  const std::string secret = files.write("secret", "hunter2\n");
  service_options.serve = false;
  const auto doctor = [&](const std::string& properties, const std::string& property_files) {
    service_options.environment["EDGELINK_KAFKA_PROPERTIES"] = properties;
    service_options.environment["EDGELINK_KAFKA_PROPERTY_FILES"] = property_files;
    const Outcome outcome = cli({"doctor"});
    EXPECT_THAT(outcome.out + outcome.err, testing::Not(HasSubstr("hunter2")));
    return outcome.out;
  };
  EXPECT_THAT(doctor("sasl.pasword=hunter2", ""), HasSubstr("not know: sasl.pasword"));
  EXPECT_THAT(doctor("", "security.protocol=" + secret),
              HasSubstr("not take for security.protocol"));
  EXPECT_THAT(doctor("", "sasl.password=" + secret + ".no"), HasSubstr("secret.no"));
  EXPECT_THAT(doctor("security.protocol=SASL_SSL,sasl.mechanism=PLAIN", ""),
              HasSubstr("sasl.username and sasl.password must be set"));
  EXPECT_THAT(doctor("", "sasl.password=" + secret), HasSubstr("clicks answers"));

  const auto warns_of = [&](const std::string& mechanism) {
    return contains(doctor("sasl.mechanism=" + mechanism, ""), "Kafka 4 refuses SCRAM");
  };
  EXPECT_EQ(warns_of("SCRAM-SHA-512"), rd_kafka_version() < 0x02060100);
  EXPECT_FALSE(warns_of("PLAIN"));
}

}  // namespace
}  // namespace edgelink::test
