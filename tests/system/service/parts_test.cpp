#include "tests/harness/stack.hpp"

namespace edgelink::test {
namespace {

using ::testing::AllOf;
using ::testing::HasSubstr;
using ::testing::Not;

using Parts = StackTest;

TEST_F(Parts, RunApartAndDoctorNamesOneThatNobodyRuns) {
  with_redis = false;
  service_options.serve = false;
  const Outcome mistyped = service().cli({"serve", "--only", "api,cliks"});
  EXPECT_THAT(mistyped.err, HasSubstr("cliks not in"));
  EXPECT_EQ(mistyped.status, 2);
  const auto report = [&] { return service().cli({"doctor"}).out; };
  const auto counting = service().start_cli({"serve", "--only", "clicks,abuse"});
  wait_until("doctor to see them", [&] { return contains(report(), "the part purge"); });
  EXPECT_EQ(fetch(service().url(), {.path = "/healthz"}).status, 200);
  EXPECT_EQ(fetch(service().url(), {.path = "/api/me"}).status, 404);

  Service writing(connected(service_options));
  const auto api = writing.start_cli({"serve", "--only", "api"});
  wait_until("doctor to see it", [&] { return !contains(report(), "the part api"); });
  EXPECT_THAT(report(), AllOf(HasSubstr("the part purge"), Not(HasSubstr("the part clicks"))));
  wait_until("it listens", [&] { return accepts_connections(writing.port()); });
  EXPECT_EQ(fetch(writing.url(), {.path = "/api/me"}).status, 401);
}

}  // namespace
}  // namespace edgelink::test
