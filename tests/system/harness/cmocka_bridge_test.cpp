#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include "tests/harness/files.hpp"
#include "tests/harness/process.hpp"

namespace edgelink::test {
namespace {

using ::testing::HasSubstr;

Outcome run_sample(const std::string& fault, const std::string& option) {
  return run({build_path("system_harness"), "--gtest_filter=cmocka_sample.*", option},
             {.environment = {{"FAULT", fault}}});
}

TEST(CmockaBridge, ListsAndFiltersCTests) {
  EXPECT_THAT(run_sample("", "--gtest_list_tests").out,
              HasSubstr("cmocka_sample.\n  uses_fixtures_and_mocks\n  gets_the_groups_state\n"));
  const Outcome filtered = run_sample("assertion", "--gtest_filter=cmocka_sample.gets_*");
  EXPECT_EQ(filtered.status, 0);
  EXPECT_THAT(filtered.out, HasSubstr("[  PASSED  ] 1 test."));
}

TEST(CmockaBridge, AFailingCTestFailsTheRun) {
  for (const std::string fault : {"assertion", "unused mock", "crash", "setup", "teardown"}) {
    const Outcome outcome = run_sample(fault, "--gtest_color=no");
    EXPECT_EQ(outcome.status, 1) << fault;
    EXPECT_THAT(outcome.out, HasSubstr("[  FAILED  ] cmocka_sample.uses_fixtures_and_mocks"));
  }
}

TEST(CmockaBridge, ReportsWhatCmockaSaid) {
  const TempDir directory;
  run_sample("assertion", "--gtest_output=xml:" + directory.path("report.xml"));
  const std::string report = read_file(directory.path("report.xml"));
  EXPECT_THAT(report, HasSubstr(R"(<testsuite name="cmocka_sample" tests="2" failures="1")"));
  EXPECT_THAT(report, HasSubstr("0x29 != 0x2a"));
  EXPECT_THAT(report, HasSubstr("cmocka_sample.c:"));
}

TEST(CmockaBridge, ReportsASkip) {
  const Outcome outcome = run_sample("skip", "--gtest_color=no");
  EXPECT_EQ(outcome.status, 0);
  EXPECT_THAT(outcome.out, HasSubstr("[  SKIPPED ] cmocka_sample.uses_fixtures_and_mocks"));
}

}  // namespace
}  // namespace edgelink::test
