#include "create-service/base/time.hpp"

#include <gtest/gtest.h>

#include <random>

#include "create-service/base/rate.hpp"

namespace edgelink {
namespace {

using namespace std::chrono_literals;

std::string in_utc(std::string_view text) {
  const auto time = parse_rfc3339(text);
  return time ? format_rfc3339(*time) : "refused";
}

TEST(Rfc3339, ConvertsToUtc) {
  EXPECT_EQ(unix_ms(*parse_rfc3339("2001-09-09T01:46:40Z")), 1'000'000'000'000);
  EXPECT_EQ(in_utc("2030-01-01T00:30:00+05:45"), "2029-12-31T18:45:00Z");
  EXPECT_EQ(in_utc("2028-02-29t23:00:00.5-01:00"), "2028-03-01T00:00:00.500Z");
  EXPECT_EQ(in_utc("1969-12-31T23:59:59.123456789z"), "1969-12-31T23:59:59.123456Z");
  EXPECT_EQ(in_utc("2016-12-31T23:59:60Z"), "2017-01-01T00:00:00Z");
}

TEST(Rfc3339, RefusesEverythingElse) {
  for (const char* text :
       {"", "2030-01-01", "2030-01-01T00:00:00", "2030-01-01 00:00:00Z", "2030-02-29T00:00:00Z",
        "2030-13-01T00:00:00Z", "2030-01-01T24:00:00Z", "2030-01-01T00:00:00.Z",
        "2030-01-01T00:00:00+0100", "2030-01-01T00:00:00+24:00", "2030-01-01T00:00:00Z ",
        "2030-01--1T00:00:00Z", "0000-01-01T00:00:00Z", "9999-12-31T23:59:59-00:01"}) {
    EXPECT_EQ(in_utc(text), "refused") << text;
  }
}

TEST(Rfc3339, ReadsWhatItWrites) {
  std::mt19937_64 random(1);
  std::uniform_int_distribution<std::int64_t> micros(
      parse_rfc3339("0001-01-01T00:00:00Z")->time_since_epoch().count(),
      parse_rfc3339("9999-12-31T23:59:59Z")->time_since_epoch().count());
  for (int i = 0; i < 2000; ++i) {
    const Time time{std::chrono::microseconds(micros(random))};
    ASSERT_TRUE(parse_rfc3339(format_rfc3339(time)) == time) << format_rfc3339(time);
  }
}

TEST(Durations, NeedAUnitAndCannotOverflow) {
  EXPECT_EQ(parse_duration("250ms"), 250ms);
  EXPECT_EQ(parse_duration("7d"), 168h);
  EXPECT_EQ(format_duration(90s), "90s");
  EXPECT_EQ(format_duration(48h), "2d");
  for (const char* text : {"", "5", "s", "-1s", "1.5s", "1 s", "1w", "9223372036854775807d"}) {
    EXPECT_FALSE(parse_duration(text)) << text;
  }
}

TEST(Rates, ReadWhatTheyWrite) {
  EXPECT_EQ(parse_rate("100/h"), (Rate{100, 1h}));
  for (const char* text : {"100/h", "5/10s", "1/d", "unlimited"}) {
    EXPECT_EQ(format_rate(parse_rate(text).value()), text);
  }
  for (const char* text : {"", "100", "0/h", "-1/h", "1/0s", "1/500ms", "1/w", "1000000001/s"}) {
    EXPECT_FALSE(parse_rate(text)) << text;
  }
}

}  // namespace
}  // namespace edgelink
