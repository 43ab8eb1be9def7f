#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include "create-service/base/json.hpp"
#include "create-service/base/log.hpp"
#include "create-service/base/metrics.hpp"
#include "tests/harness/text.hpp"
#include "tools/cli/command.hpp"

namespace edgelink {
namespace {

std::string exposition_of(const Metric& metric) {
  std::string text;
  metric.write(text);
  return text;
}

TEST(Metrics, EscapeLabelsAndKeepLargeCountsExact) {
  Counter counter("edgelink_x_total", "Things.", {"name"});
  counter.add({"a\"b\\\n"}, 123'456'789'012);
  EXPECT_EQ(exposition_of(counter),
            "# HELP edgelink_x_total Things.\n# TYPE edgelink_x_total counter\n"
            "edgelink_x_total{name=\"a\\\"b\\\\\\n\"} 123456789012\n");
  EXPECT_THROW(counter.add(), std::logic_error);
}

TEST(Metrics, HistogramBucketsAreCumulativeAndInclusive) {
  Histogram histogram("h", "Sizes.", {}, {1, 2});
  for (const double value : {1.0, 1.5, 9.0}) {
    histogram.observe(value);
  }
  EXPECT_THAT(exposition_of(histogram),
              ::testing::EndsWith("h_bucket{le=\"1\"} 1\nh_bucket{le=\"2\"} 2\n"
                                  "h_bucket{le=\"+Inf\"} 3\nh_sum 11.5\nh_count 3\n"));
}

TEST(Log, WritesOneJsonObjectALineAndThrottlesRepeats) {
  configure_log("info", "json");
  ::testing::internal::CaptureStderr();
  log_debug("unseen");
  for (int i = 0; i < 20; ++i) {
    const LogScope scope("abc");
    log_error("it broke", {{"text", "\"}\n{\xff"}, {"number", i}});
  }
  log_info("after");
  const auto lines = test::lines_of(::testing::internal::GetCapturedStderr());
  configure_log("info", "text");

  ASSERT_EQ(lines.size(), 6U);
  const Json line = Json::parse(lines[4]);
  EXPECT_EQ(line["level"], "error");
  EXPECT_EQ(line["request_id"], "abc");
  EXPECT_EQ(line["text"], "\"}\n{\uFFFD");
  EXPECT_EQ(line["number"], 4);
  EXPECT_FALSE(Json::parse(lines[5]).contains("request_id"));
}

TEST(Terminal, IsNeverSentAControlCharacter) {
  EXPECT_EQ(printable("é\x1b[2J\n\xff\xc2\x9b"), "é\\x1b[2J\\x0a\\xff\\xc2\\x9b");
}

}  // namespace
}  // namespace edgelink
