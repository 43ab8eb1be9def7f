#include <gtest/gtest.h>
#include <sys/wait.h>
#include <unistd.h>

#include <cstdio>
#include <cstdlib>
#include <filesystem>

#include "tests/harness/files.hpp"
#include "tests/harness/text.hpp"

// Last, and its short macros undone, since they clash with the C++ library's names.
#include "tests/harness/cmocka_bridge.h"
#undef fail
#undef skip

namespace edgelink::test {
namespace {

struct CmockaCase {
  std::string group;
  CMUnitTest test;
  CMFixtureFunction group_setup;
  CMFixtureFunction group_teardown;
};

// Has libcmocka run one test, inside its group's fixtures. That happens in a child, since cmocka
// leaves a failed test by longjmp, and carries on after a crash.
class CmockaTest : public ::testing::Test {
 public:
  explicit CmockaTest(CmockaCase to_run) : case_(std::move(to_run)) {}

  void TestBody() override {
    const TempDir directory;
    const std::string report_file = directory.path("report");
    std::fflush(nullptr);
    const pid_t child = fork();
    ASSERT_GE(child, 0);
    if (child == 0) run_in_child(report_file);
    int status = 0;
    ASSERT_EQ(waitpid(child, &status, 0), child);

    // A failed group teardown shows only in the report.
    const std::string report = read_file(report_file);
    if (status != 0 || contains(report, "[  FAILED  ]")) FAIL() << report;
    if (contains(report, "[  SKIPPED ]")) GTEST_SKIP();
  }

 private:
  [[noreturn]] void run_in_child(const std::string& report_file) {
    if (std::freopen(report_file.c_str(), "a", stdout) == nullptr) _exit(1);
    dup2(fileno(stdout), STDERR_FILENO);
    unsetenv("CMOCKA_MESSAGE_OUTPUT");
    const int failures = _cmocka_run_group_tests(case_.group.c_str(), &case_.test, 1,
                                                 case_.group_setup, case_.group_teardown);
    std::fflush(nullptr);
    _exit(failures == 0 ? 0 : 1);
  }

  CmockaCase case_;
};

}  // namespace
}  // namespace edgelink::test

int edgelink_add_cmocka_group(const char* file, const char* group, const CMUnitTest* tests,
                              size_t count, CMFixtureFunction setup, CMFixtureFunction teardown) {
  using namespace edgelink::test;
  const std::string suite = std::filesystem::path(file).stem();
  for (size_t i = 0; i < count; ++i) {
    const CmockaCase to_run{group, tests[i], setup, teardown};
    ::testing::RegisterTest(suite.c_str(), tests[i].name, nullptr, nullptr, file, 1,
                            [to_run] { return new CmockaTest(to_run); });
  }
  return 0;
}

const char* edgelink_module_path() {
  static const std::string path = edgelink::test::module_path();
  return path.c_str();
}

const char* edgelink_nginx_path() {
  static const std::string path = edgelink::test::nginx_path();
  return path.c_str();
}
