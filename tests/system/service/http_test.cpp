#include "tests/harness/stack.hpp"

namespace edgelink::test {
namespace {

using ::testing::HasSubstr;
using ::testing::StartsWith;

constexpr const char* kHealthCheck = "GET /healthz HTTP/1.1\r\nHost: a\r\n\r\n";
constexpr const char* kCreateBody = R"({"url":"https://example.com/"})";

class Http : public StackTest {
 protected:
  void SetUp() override {
    with_redis = false;
    service_options.settings = "client_timeout = '60s'\n";
  }

  std::string create_head(const std::string& headers) {
    return "POST /api/links HTTP/1.1\r\nHost: a\r\nContent-Type: application/json\r\n"
           "Authorization: Bearer " +
           service().admin_key() + "\r\n" + headers + "\r\n\r\n";
  }

  std::string answer_to(const std::string& bytes) {
    Socket socket(service().port());
    socket.send(bytes);
    return socket.read_until("}");
  }

  // Returns once the service is waiting for a body of that length.
  Socket awaited_for_body(std::size_t length, const std::string& key = {}) {
    std::string head =
        create_head("Expect: 100-continue\r\nContent-Length: " + std::to_string(length));
    if (!key.empty()) head = replaced(head, service().admin_key(), key);
    Socket socket(service().port());
    socket.send(head);
    EXPECT_EQ(socket.read_until("\r\n\r\n"), "HTTP/1.1 100 Continue\r\n\r\n");
    return socket;
  }

  std::int64_t links_stored() { return postgres().number("SELECT count(*) FROM links"); }
};

TEST_F(Http, AnswersPipelinedRequestsInOrder) {
  const std::string requests = create_head("Transfer-Encoding: chunked") + "1e\r\n" + kCreateBody +
                               "\r\n0\r\n\r\n" +
                               "POST /nowhere HTTP/1.1\r\nContent-Length: 3\r\n\r\nGET\r\n" +
                               "HEAD /healthz HTTP/1.1\r\n\r\n" + "GET /healthz HTTP/1.0\r\n\r\n";
  Socket socket(service().port());
  socket.send(requests);
  EXPECT_THAT(socket.read_until("}"), StartsWith("HTTP/1.1 201 Created\r\n"));
  EXPECT_THAT(socket.read_until("}"), StartsWith("HTTP/1.1 404 "));
  EXPECT_THAT(socket.read_until("\r\n\r\n"), HasSubstr("Content-Length: 15\r\n"));
  EXPECT_THAT(socket.read_to_end(),
              ::testing::AllOf(StartsWith("HTTP/1.1 200 "), HasSubstr("Connection: close")));
}

TEST_F(Http, RefusalsAreProblemDocuments) {
  const Response wrong_method = fetch(service().url(), {.method = "DELETE", .path = "/healthz"});
  EXPECT_EQ(wrong_method.header("Content-Type"), "application/problem+json");
  EXPECT_EQ(wrong_method.header("Allow"), "GET, HEAD");
  EXPECT_EQ(wrong_method.json()["status"], 405);
  EXPECT_EQ(wrong_method.json()["title"], "Method Not Allowed");
  EXPECT_EQ(api().post("/links", {{"url", 1}}).json()["field"], "url");

  EXPECT_THAT(answer_to("\x16\x03\x01 hello\r\n\r\n"), HasSubstr(R"("status":400)"));
  EXPECT_THAT(answer_to("GET /" + std::string(20'000, 'a')), HasSubstr(R"("status":431)"));
  EXPECT_THAT(
      answer_to(create_head("Transfer-Encoding: chunked") + "1;" + std::string(20'000, 'a')),
      HasSubstr(R"("status":431)"));
  EXPECT_THAT(answer_to(create_head("Content-Length: 99999999999")), HasSubstr(R"("status":413)"));
  EXPECT_THAT(answer_to("POST /links/batch HTTP/1.1\r\nContent-Length: 1000000\r\n\r\n"),
              HasSubstr(R"("status":401)"))
      << "a stranger's body is not waited for";
  // The client is still sending when it is refused, and must get the answer all the same.
  // NOLINTNEXTLINE(bugprone-string-constructor): it is meant to be large
  EXPECT_THAT(answer_to(create_head("Content-Length: 9000000") + std::string(9'000'000, ' ')),
              HasSubstr("body is longer than"));
  EXPECT_EQ(links_stored(), 0);
}

TEST_F(Http, SlowClientsAreRefused) {
  service_options.settings = "client_timeout = '1s'";
  const std::string partial = create_head("Content-Length: 31") + kCreateBody;
  Socket in_body(service().port());
  in_body.send(partial);
  Socket in_head(service().port());
  in_head.send("GET /healthz HTTP/1.1\r\nHo");
  Socket silent(service().port());

  EXPECT_THAT(in_body.read_to_end(), StartsWith("HTTP/1.1 408 "));
  EXPECT_THAT(in_head.read_to_end(), StartsWith("HTTP/1.1 408 "));
  EXPECT_EQ(silent.read_to_end(), "");
  EXPECT_EQ(links_stored(), 0);
}

TEST_F(Http, ClientsThatLeaveCostNothing) {
  awaited_for_body(31).reset();
  Socket cut_short = awaited_for_body(31);
  cut_short.send(kCreateBody);
  cut_short.close();
  Socket impatient(service().port());
  impatient.send("GET /readyz HTTP/1.1\r\n\r\n");
  impatient.reset();

  EXPECT_TRUE(eventually([&] { return service().metric("edgelink_api_connections") == 1; }));
  EXPECT_EQ(links_stored(), 0);
}

TEST_F(Http, IdleConnectionsMakeRoomButBusyOnesDoNot) {
  service_options.settings += "max_connections = 2";
  Socket busy = awaited_for_body(30);
  Socket idle(service().port());
  idle.send(kHealthCheck);
  EXPECT_THAT(idle.read_until("}"), StartsWith("HTTP/1.1 200 "));

  const Socket also_busy = awaited_for_body(30, service().add_key("other"));
  EXPECT_EQ(idle.read_to_end(), "");
  EXPECT_THAT(answer_to(kHealthCheck),
              ::testing::AllOf(StartsWith("HTTP/1.1 503 "), HasSubstr("Retry-After")));
  busy.send(kCreateBody);
  EXPECT_THAT(busy.read_until("}"), StartsWith("HTTP/1.1 201 "));
}

TEST_F(Http, RequestsAreLoggedAndCounted) {
  service_options.settings += "log_requests = true\ntrusted_proxies = ['127.0.0.1', '192.0.2.10']";
  const auto logged = [&](const std::string& from, const std::string& id) {
    const Response response =
        fetch(service().url(), {.path = "/healthz?token=x",
                                .headers = {{"X-Request-Id", id},
                                            {"X-Forwarded-For", "203.0.113.7"},
                                            {"X-Forwarded-For", "192.0.2.10"}},
                                .from_address = from});
    for (const std::string& text : lines_of(service().log())) {
      Json line = Json::parse(text);
      if (line.value("request_id", "") == response.header("X-Request-Id")) return line;
    }
    return Json::object();
  };
  Json proxied = logged("127.0.0.1", "trace-1");
  EXPECT_EQ(proxied["request_id"], "trace-1");
  EXPECT_EQ(proxied["client"], "203.0.113.7");
  EXPECT_EQ(proxied["path"], "/healthz");
  EXPECT_EQ(proxied["status"], 200);
  Json direct = logged("127.0.0.2", "not \"plain\"");
  EXPECT_EQ(direct["client"], "127.0.0.2");
  EXPECT_THAT(direct.value("request_id", ""), ::testing::MatchesRegex("[0-9A-Za-z]{15}"));
  EXPECT_EQ(service().metric(R"(edgelink_api_requests_total{route="/healthz",status="200"})"), 2);
}

TEST_F(Http, SigtermLetsRequestsInHandFinish) {
  service_options.settings += "drain_timeout = '60s'";
  Socket idle(service().port());
  Socket busy = awaited_for_body(30);
  service().process().signal(SIGTERM);
  EXPECT_EQ(idle.read_to_end(), "");
  EXPECT_FALSE(accepts_connections(service().port()));

  busy.send(kCreateBody);
  EXPECT_THAT(busy.read_to_end(),
              ::testing::AllOf(StartsWith("HTTP/1.1 201 "), HasSubstr("Connection: close")));
  EXPECT_EQ(service().process().wait().status, 0);
  EXPECT_EQ(links_stored(), 1);
}

TEST_F(Http, ADrainEndsEvenIfNothingElseWill) {
  service_options.settings += "drain_timeout = '100ms'\npostgres_timeout = '1h'";
  const Socket stalled = awaited_for_body(30);
  Socket stuck = awaited_for_body(30);
  SqlSession blocker(postgres().conninfo());
  blocker.sql("BEGIN; LOCK links");
  stuck.send(kCreateBody);
  wait_until("the create waits for the lock", [&] {
    return postgres().number(
               "SELECT count(*) FROM pg_locks WHERE NOT granted AND mode = 'RowExclusiveLock'") > 0;
  });

  EXPECT_EQ(service().stop(), 0);
  EXPECT_THAT(stuck.read_to_end(), StartsWith("HTTP/1.1 503 "));
}

}  // namespace
}  // namespace edgelink::test
