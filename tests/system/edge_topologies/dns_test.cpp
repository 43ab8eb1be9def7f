#include <arpa/inet.h>
#include <sys/socket.h>
#include <unistd.h>

#include <array>
#include <atomic>
#include <thread>

#include "tests/harness/edge_stack.hpp"
#include "tests/harness/relay.hpp"

namespace edgelink::test {
namespace {

// Answers every query with 127.0.0.<host> and a lifetime of one second, or, for host 0, not at all.
class NameServer {
 public:
  NameServer() {
    const sockaddr_in address{AF_INET, htons(port), {htonl(INADDR_LOOPBACK)}};
    EXPECT_EQ(bind(socket_, reinterpret_cast<const sockaddr*>(&address), sizeof address), 0);
    thread_ = std::jthread([this] { serve(); });
  }
  ~NameServer() {
    shutdown(socket_, SHUT_RDWR);
    thread_.join();
    close(socket_);
  }

  const std::uint16_t port = free_port();
  std::atomic<char> host{0};
  std::atomic<int> queries{0};

 private:
  void serve() {
    std::array<char, 512> query{};
    sockaddr_in client{};
    socklen_t length = sizeof client;
    auto* from = reinterpret_cast<sockaddr*>(&client);
    for (ssize_t size;
         (size = recvfrom(socket_, query.data(), query.size(), 0, from, &length)) > 12;) {
      ++queries;
      if (host == 0) continue;
      std::string reply(query.data(), size);
      reply.replace(2, 6, "\x81\x80\0\1\0\1", 6);
      reply.append("\xC0\x0C\0\1\0\1\0\0\0\1\0\4\x7F\0\0", 15).push_back(host);
      sendto(socket_, reply.data(), reply.size(), 0, from, length);
    }
  }

  const int socket_ = socket(AF_INET, SOCK_DGRAM | SOCK_CLOEXEC, 0);
  std::jthread thread_;
};

using HostNames = EdgeTest;

TEST_F(HostNames, AreResolvedAgainAndNeverHoldUpAHit) {
  NameServer names;
  names.host = 2;
  Relay old_database(postgres().port(), "127.0.0.2");
  Relay old_redis(redis().port(), "127.0.0.2");
  const Relay new_database(postgres().port(), "127.0.0.3", old_database.port());
  const Relay new_redis(redis().port(), "127.0.0.3", old_redis.port());
  edge_options.http = "resolver_timeout 500ms; resolver 127.0.0.1:" + std::to_string(names.port) +
                      " ipv6=off; edgelink_postgres_timeout 2s;";
  edge_options.postgres = conninfo_for(old_database.port()) + " host=db.test";
  edge_options.redis = "redis://redis.test:" + std::to_string(old_redis.port());
  add_links("c", 2);
  ASSERT_TRUE(comes_to_serve_from(edge(), "c0", "shm"));

  names.host = 0;
  const int queries_before = names.queries;
  old_database.cut();
  old_redis.cut();
  ASSERT_TRUE(eventually([&] { return names.queries > queries_before; }));
  EXPECT_THAT(edge().get("/c0"), RedirectsFrom("shm", "c0"));
  EXPECT_THAT(edge().get("/c1"), IsOutage());

  names.host = 3;
  EXPECT_TRUE(comes_to_answer(edge(), "c1", 302));
  EXPECT_TRUE(eventually([&] { return new_redis.connections_accepted() > 0; }));
}

TEST_F(HostNames, NeedNoResolverDirective) {
  edge_options.postgres = conninfo_for(postgres().port()) + " host=localhost";
  add_link("a");
  EXPECT_TRUE(comes_to_answer(edge(), "a", 302));
}

}  // namespace
}  // namespace edgelink::test
