// The service's Redis client against single servers.

#include "create-service/redis/redis.hpp"

#include <thread>

#include "tests/unit/clients/redis_clients.hpp"

namespace edgelink::test {
namespace {

using ::testing::HasSubstr;
using ::testing::Not;

TEST(RedisClient, CarriesEveryKindOfReplyAndAnyBytes) {
  const Redis server;
  auto client = client_of(server.url());
  const std::string bytes = std::string("a\0\r\n\xFF", 5) + std::string(3 << 20, 'x');
  const auto replies = client.pipeline({{"SET", "key", bytes},
                                        {"GET", "key"},
                                        {"GET", "missing"},
                                        {"INCR", "key"},
                                        {"EVAL", "return {-7, {'in'}, false}", "0"}},
                                       kPatience);
  ASSERT_EQ(replies.size(), 5U);
  EXPECT_EQ(replies[0].text, "OK");
  EXPECT_TRUE(replies[1].text == bytes);
  EXPECT_TRUE(replies[2].is_nil());
  EXPECT_TRUE(replies[3].is_error());
  EXPECT_EQ(replies[4].elements.at(0).integer, -7);
  EXPECT_EQ(replies[4].elements.at(1).elements.at(0).text, "in");
  EXPECT_TRUE(replies[4].elements.at(2).is_nil());
  EXPECT_TRUE(client.pipeline({}).empty());
  EXPECT_THROW(client.run({"INCR", "key"}, kPatience), RedisError);
  EXPECT_THROW(client.run({}), std::invalid_argument);
  EXPECT_EQ(client.run({"PING"}, kPatience).text, "PONG");
}

TEST(RedisClient, ThreadsGetTheirOwnReplies) {
  const Redis server;
  auto client = client_of(server.url());
  std::vector<std::jthread> threads(4);
  for (std::size_t id = 0; id < threads.size(); ++id) {
    threads[id] = std::jthread([&client, id] {
      for (int i = 0; i < 50; ++i) {
        const std::string text = std::to_string(id) + "/" + std::to_string(i);
        EXPECT_EQ(client.run({"ECHO", text}, kPatience).text, text);
      }
    });
  }
}

TEST(RedisClient, ReachesUnixSocketsIpv6NamesAndOtherDatabases) {
  const Redis server({.password = "p@ss/word", .user = "service", .ipv6 = true});
  client_of(server.url()).run({"SET", "key", "zero"}, kPatience);
  EXPECT_EQ(client_of(server.unix_url()).run({"GET", "key"}, kPatience).text, "zero");
  EXPECT_TRUE(client_of(server.url() + "/3").run({"GET", "key"}, kPatience).is_nil());

  const Redis named({.password = "plain"});
  const std::string file = named.directory().write("password", "plain\n");
  auto client =
      client_of("redis://localhost:" + std::to_string(named.port()) + "?password_file=" + file);
  EXPECT_EQ(client.run({"PING"}, kPatience).text, "PONG");
}

TEST(RedisClient, SaysWhenThePasswordIsWrongOrMissingWithoutShowingIt) {
  const Redis server({.password = "right"});
  const std::string host = "127.0.0.1:" + std::to_string(server.port());
  const std::string failure = failure_of("redis://:mistaken@" + host);
  EXPECT_THAT(failure, HasSubstr("refused the user or password"));
  EXPECT_THAT(failure, Not(HasSubstr("mistaken")));
  EXPECT_THAT(failure_of("redis://" + host), HasSubstr("NOAUTH"));
}

TEST(RedisClient, VerifiesTheChainAndTheName) {
  const Redis server({.tls = test_ca().issue("DNS:localhost")});
  const std::string port = std::to_string(server.port());
  const std::string trusted = "?ca_file=" + test_ca().ca_file();
  auto client = client_of("rediss://localhost:" + port + trusted);
  const std::string large(200'000, 'x');
  EXPECT_TRUE(client.run({"ECHO", large}, kPatience).text == large);

  EXPECT_THAT(failure_of("rediss://127.0.0.1:" + port + trusted), HasSubstr("address mismatch"));
  const CertificateAuthority stranger;
  EXPECT_THAT(failure_of("rediss://localhost:" + port + "?ca_file=" + stranger.ca_file()),
              HasSubstr("certificate"));
  const Redis misnamed({.tls = test_ca().issue("DNS:other.example")});
  EXPECT_THAT(failure_of("rediss://localhost:" + std::to_string(misnamed.port()) + trusted),
              HasSubstr("hostname mismatch"));
  EXPECT_EQ(failure_of(misnamed.url() + "&tls_name=other.example"), "");
  EXPECT_THAT(failure_of("rediss://localhost:" + port + trusted + "&tls_name=other.example"),
              HasSubstr("hostname mismatch"));
  EXPECT_THROW(client_of("rediss://localhost:" + port + "?ca_file=/no/such/file"),
               std::invalid_argument);
}

TEST(RedisClient, PresentsItsOwnCertificate) {
  const Certificate& certificate = localhost_certificate();
  const Redis server({.tls = certificate});
  ASSERT_EQ(server.command({"CONFIG", "SET", "tls-auth-clients", "yes"}).text, "OK");
  EXPECT_NE(failure_of(server.url()), "");
  EXPECT_EQ(failure_of(server.url() + "&cert_file=" + certificate.cert_file +
                       "&key_file=" + certificate.key_file),
            "");
}

TEST(RedisClient, ARestartBetweenCallsFailsNone) {
  Redis server;
  auto client = client_of(server.url());
  client.run({"PING"}, kPatience);
  server.restart();
  EXPECT_EQ(client.run({"PING"}, kPatience).text, "PONG");
}

TEST(RedisClient, NeverTakesALateReplyOrRepeatsItsCommand) {
  const Redis server;
  Relay relay(server.port());
  auto client = client_of(redis_url_for(relay.port()));
  client.run({"PING"}, kPatience);
  relay.hold_replies();
  EXPECT_THROW(client.run({"INCR", "count"}, std::chrono::milliseconds(20)), RedisUnavailable);
  wait_until("the command to run", [&] { return server.command({"GET", "count"}).text == "1"; });
  relay.resume();
  EXPECT_EQ(run_once_available(client, {"ECHO", "mine"}).text, "mine");
  EXPECT_EQ(server.command({"GET", "count"}).text, "1");
}

TEST(RedisClient, WhileRedisIsHungOneCallerProbesAndTheOthersFailAtOnce) {
  const Redis server;
  Relay relay(server.port());
  auto client = client_of(redis_url_for(relay.port()));
  relay.hold_replies();
  EXPECT_THROW(client.run({"PING"}, std::chrono::milliseconds(20)), RedisUnavailable);
  const std::jthread prober([&] { run_once_available(client, {"ECHO", "probe"}); });
  wait_until("the probe", [&] { return contains(relay.sent_by_clients(), "probe"); });
  for (int i = 0; i < 100; ++i) {
    EXPECT_THROW(client.run({"ECHO", "other"}, kPatience), RedisUnavailable);
  }
  EXPECT_FALSE(contains(relay.sent_by_clients(), "other"));
  relay.resume();
}

// As when a managed Redis moves its name to the new primary.
TEST(RedisClient, ConnectsAfreshAfterFindingAReplica) {
  const Redis demoted;
  const Redis promoted;
  Relay name(demoted.port());
  auto client = client_of(redis_url_for(name.port()));
  client.run({"PING"}, kPatience);
  demoted.command({"REPLICAOF", "127.0.0.1", std::to_string(promoted.port())});
  name.point_to(promoted.port());
  EXPECT_THROW(client.run({"SET", "key", "value"}, kPatience), RedisUnavailable);
  run_once_available(client, {"SET", "key", "value"});
  EXPECT_EQ(promoted.command({"GET", "key"}).text, "value");
}

TEST(RedisClient, NamesAServerThatIsDown) {
  const std::uint16_t port = free_port();
  EXPECT_EQ(failure_of(redis_url_for(port)),
            "Redis at 127.0.0.1:" + std::to_string(port) + ": Connection refused");
}

}  // namespace
}  // namespace edgelink::test
