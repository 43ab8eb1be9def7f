#include "create-service/clicks/cdn_log.hpp"

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include "tests/harness/text.hpp"

namespace edgelink::test {
namespace {

const Time kLoggedAt = from_unix_ms(1'700'000'000'000);

const std::string kCloudflareLine =
    R"({"CacheCacheStatus":"hit","ClientCountry":"de","ClientRequestHost":"S.Example:443",)"
    R"("ClientRequestMethod":"GET","ClientRequestReferer":"https://t.co/",)"
    R"("ClientRequestURI":"/caf%C3%A9?utm=1","ClientRequestUserAgent":"A b",)"
    R"("EdgeResponseStatus":302,"EdgeStartTimestamp":1700000000000000000})";
const std::string kVarnishLine =
    R"({"time":"1700000000","host":"s.example","method":"GET","path":"/caf%C3%A9","status":302,)"
    R"("cache":"hit","user_agent":"A b","referer":"https://t.co/","country":"de"})";
const std::string kCloudFrontHeading =
    "#Fields: date time cs-method cs(Host) cs-uri-stem sc-status cs(Referer) cs(User-Agent) "
    "x-edge-result-type x-host-header c-country";
const std::string kCloudFrontLine =
    "2023-11-14\t22:13:20\tGET\td1.cloudfront.net\t/caf%25C3%25A9\t302\thttps://t.co/\tA%20b\tHit\t"
    "s.example\tde";
const std::string kCloudFrontJsonLine =
    R"x({"date":"2023-11-14","time":"22:13:20","cs-method":"GET","cs-uri-stem":"/caf%C3%A9",)x"
    R"x("sc-status":"302","cs(Referer)":"https://t.co/","cs(User-Agent)":"A%20b",)x"
    R"x("x-edge-result-type":"Hit","x-host-header":"s.example","c-country":"de"})x";

LoggedRequest parsed_log_line(const std::string& line) {
  CdnLogParser parser;
  EXPECT_FALSE(parser.parse("#Version: 1.0"));
  EXPECT_FALSE(parser.parse(kCloudFrontHeading));
  EXPECT_FALSE(parser.parse(" "));
  return parser.parse(line).value();
}

TEST(CdnLog, ReadsTheSameRequestFromEveryFormat) {
  for (const std::string& line :
       {kCloudflareLine, kVarnishLine, kCloudFrontLine, kCloudFrontJsonLine, kCloudFrontLine + "\t",
        replaced(kVarnishLine, "\"de\"", "\" de \""),
        "<134>2023-11-14T22:13:20Z cache-fra1 log[1]: " +
            replaced(kVarnishLine, "\"hit\"", "\"HIT-CLUSTER\"")}) {
    SCOPED_TRACE(line);
    const LoggedRequest request = parsed_log_line(line);
    EXPECT_EQ(request.skip_reason, "");
    EXPECT_EQ(request.time, kLoggedAt);
    EXPECT_EQ(request.host, "s.example");
    EXPECT_EQ(request.path, "/café");
    EXPECT_EQ(request.user_agent, "A b");
    EXPECT_EQ(request.referer, "https://t.co/");
    EXPECT_EQ(request.country, "de");
  }
}

TEST(CdnLog, ReadsEachFormatsRequestId) {
  EXPECT_EQ(parsed_log_line(replaced(kCloudflareLine, "ClientCountry", "RayID")).id, "de");
  EXPECT_EQ(parsed_log_line(replaced(kCloudFrontJsonLine, "c-country", "x-edge-request-id")).id,
            "de");
  EXPECT_EQ(parsed_log_line(replaced(kVarnishLine, "country", "id")).id, "de");
  EXPECT_EQ(parsed_log_line(kVarnishLine).id, "");
}

TEST(CdnLog, ReadsEveryUnitOfTime) {
  for (const char* time : {"1700000000", "1700000000.25", "1700000000000", "1700000000000000",
                           "\"2023-11-14T23:13:20+01:00\"", "\"2023-11-14 21:13:20-0100\""}) {
    EXPECT_EQ(parsed_log_line(replaced(kCloudflareLine, "1700000000000000000", time)).time,
              kLoggedAt)
        << time;
  }
}

TEST(CdnLog, OnlyARedirectedGetThatNoEdgeSawIsAClick) {
  for (const std::string& line :
       {replaced(kCloudflareLine, "hit", "miss"), replaced(kCloudflareLine, "hit", "updating"),
        replaced(kCloudflareLine, "hit", "revalidated"), replaced(kCloudflareLine, "GET", "HEAD"),
        replaced(kCloudflareLine, "302", "404"), replaced(kCloudFrontLine, "Hit", "RefreshHit"),
        replaced(kCloudFrontLine, "Hit", "Redirect"), replaced(kCloudFrontLine, "302", "000"),
        replaced(kVarnishLine, "hit", "hitmiss"), replaced(kVarnishLine, "hit", "HIT-SYNTH")}) {
    EXPECT_NE(parsed_log_line(line).skip_reason, "") << line;
  }
}

TEST(CdnLog, AnOddHeaderCostsNoClick) {
  EXPECT_EQ(parsed_log_line(replaced(kVarnishLine, "A b", "A\xFF")).user_agent, "A\uFFFD");
  EXPECT_EQ(parsed_log_line(replaced(kVarnishLine, "https://t.co/", "-")).referer, "");
}

TEST(CdnLog, SaysWhyALineCannotBeRead) {
  const std::pair<std::string, const char*> lines[] = {
      {kCloudflareLine.substr(0, 50), "not one whole JSON object"},
      {replaced(kCloudflareLine, "CacheCacheStatus", "X"), "needs the field CacheCacheStatus"},
      {replaced(kCloudflareLine, "ClientRequestMethod", "X"), "no field ClientRequestMethod"},
      {replaced(kVarnishLine, "1700000000", "14/11/2023"), "'14/11/2023'"},
      {replaced(kVarnishLine, "1700000000", "9700000000"), "future"},
      {replaced(kVarnishLine, "302", "\"Found\""), "'Found'"},
      {kCloudFrontLine.substr(0, 30), "has 4 tab-separated fields, but the heading names 11"},
  };
  for (const auto& entry : lines) {
    EXPECT_THAT([&] { parsed_log_line(entry.first); },
                testing::ThrowsMessage<UnreadableLine>(testing::HasSubstr(entry.second)));
  }
  EXPECT_THROW(CdnLogParser().parse(kCloudFrontLine), UnreadableLine);
}

}  // namespace
}  // namespace edgelink::test
