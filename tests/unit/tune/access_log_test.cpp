#include "tools/tune/access_log.hpp"

#include <gtest/gtest.h>

#include <string>

namespace edgelink::tune {
namespace {

constexpr std::int64_t kLoggedAt = 1'893'553'445'000;  // 2030-01-02T03:04:05Z

std::string line_for(const std::string& request, int status = 302, const std::string& more = "") {
  return "192.0.2.1 - - [02/Jan/2030:03:04:05 +0000] \"" + request + "\" " +
         std::to_string(status) + R"( 0 "-" "Mozilla/5.0 [en]")" + more;
}

std::string reading_of(const std::string& line, const std::string& prefix = "/") {
  AccessLogParser parser(prefix);
  const auto request = parser.parse(line);
  if (!request) return "unparsed";
  if (request->code.empty()) return "other";
  return (request->exists ? "link " : "unknown ") + std::string(request->code);
}

TEST(AccessLog, FindsTheCodeAsAnEdgeWould) {
  for (const std::string target : {"/promo", "/promo?fbclid=a%20b", "/promo/", "/promo).",
                                   "/%70romo", "//promo", "http://s.example/promo"}) {
    EXPECT_EQ(reading_of(line_for("GET " + target + " HTTP/1.1")), "link promo") << target;
  }
  EXPECT_EQ(reading_of(line_for("GET /caf\\xC3\\xA9 HTTP/2.0")), "link café");
  EXPECT_EQ(reading_of(line_for("GET http://s.example:80/caf\\xC3\\xA9 HTTP/1.1")), "link café");
  EXPECT_EQ(reading_of(line_for("GET /caf%C3%A9 HTTP/2.0")), "link café");
  EXPECT_EQ(reading_of(line_for("GET /r/a/b HTTP/1.1"), "/r/"), "link a/b");
  EXPECT_EQ(reading_of(line_for("GET /about HTTP/1.1"), "/r/"), "other");
}

TEST(AccessLog, SortsRequestsByTheirAnswer) {
  for (const int status : {301, 302, 307, 308, 410}) {
    EXPECT_EQ(reading_of(line_for("HEAD /a HTTP/1.1", status)), "link a");
  }
  EXPECT_EQ(reading_of(line_for("GET /a HTTP/1.1", 404)), "unknown a");
  for (const int status : {200, 304, 429, 499, 503}) {
    EXPECT_EQ(reading_of(line_for("GET /a HTTP/1.1", status)), "other");
  }
  for (const char* request :
       {"POST /a HTTP/1.1", "GET /a%20b HTTP/1.1", "GET /", "", "\\x16\\x03"}) {
    EXPECT_EQ(reading_of(line_for(request, 404)), "other") << request;
  }
}

TEST(AccessLog, TakesTheCodeAndTimeFromTheShippedFormat) {
  const std::string line = line_for("GET /r/a HTTP/1.1", 302, R"( shm "a" 0.000 1893553445.678)");
  EXPECT_EQ(reading_of(line), "link a");
  EXPECT_EQ(AccessLogParser("/").parse(line)->time_ms, kLoggedAt + 678);
  EXPECT_EQ(AccessLogParser("/").parse(line + " host=b.example")->host, "b.example");
  EXPECT_EQ(AccessLogParser("/").parse(line + " 7f3a9c")->host, "");
  for (const std::string fields : {R"( - "-")", R"( none "")", R"( none "-")"}) {
    EXPECT_EQ(reading_of(line_for("GET /old HTTP/1.1", 301, fields + " 0.000 1.000")), "other");
  }
}

TEST(AccessLog, ARedirectToTheFallbackIsAnUnknownCode) {
  const auto redirected = [](const std::string& source, const std::string& more) {
    return reading_of(
        line_for("GET /a HTTP/1.1", 302, " " + source + R"( "a" 0.000 1.000)" + more));
  };
  EXPECT_EQ(redirected("filter", ""), "unknown a");
  EXPECT_EQ(redirected("primary", " depends=- state=unknown"), "unknown a");
  EXPECT_EQ(redirected("shm", " depends=- state=expired"), "link a");
  EXPECT_EQ(redirected("shm", " depends=- state=active"), "link a");
}

TEST(AccessLog, ReadsRelatedFormats) {
  for (
      const std::string line : {
          R"(::1 - - [02/Jan/2030:03:04:05 +0000] "GET /a HTTP/1.0" 302 -)",
          R"(::1 - ads lee [02/Jan/2030:08:34:05 +0530] "GET /a HTTP/1.1" 302 0 "-" "-" "10.0.0.1")",
          R"(s.example:443 ::1 - - [01/Jan/2030:19:04:05 -0800] "GET /a?\" HTTP/1.1" 302 0 "" "\\")",
          R"(::1 - - [2030-01-02T04:04:05+01:00]  "GET /a HTTP/1.1"  302  0 "-" "-" 0.001)",
      }) {
    ASSERT_EQ(reading_of(line), "link a") << line;
    EXPECT_EQ(AccessLogParser("/").parse(line)->time_ms, kLoggedAt) << line;
  }
}

TEST(AccessLog, RefusesOtherLinesAndSurvivesAnyCutShort) {
  for (const char* line : {"", "hello", R"({"status": 302})",
                           R"(::1 - - [31/Feb/2030:03:04:05 +0000] "GET /a HTTP/1.1" 302 0)",
                           R"(::1 - - [02/Foo/2030:03:04:05 +0000] "GET /a HTTP/1.1" 302 0)",
                           R"(::1 - - [02/Jan/2030:03:04:05 +0000] "GET /a HTTP/1.1" ok 0)"}) {
    EXPECT_EQ(reading_of(line), "unparsed") << line;
  }
  const std::string line = line_for("GET /promo HTTP/1.1", 302, R"( shm "promo" 0.000 1.000)");
  for (std::size_t size = 0; size < line.size(); ++size) {
    EXPECT_EQ(reading_of(line.substr(0, size)),
              size > line.find(" 0 ") + 1 ? "link promo" : "unparsed");
  }
}

}  // namespace
}  // namespace edgelink::tune
