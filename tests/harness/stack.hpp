#pragma once

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <optional>

#include "tests/harness/edge.hpp"
#include "tests/harness/postgres.hpp"
#include "tests/harness/redis.hpp"
#include "tests/harness/service.hpp"
#include "tests/harness/text.hpp"
#include "tests/harness/wait.hpp"

namespace edgelink::test {

// The whole system. Each part starts when first used, so a test pays only for what it touches, and
// may change the options until then. An empty `postgres` or `redis` in them means the stack's own.
//
//   using Redirects = StackTest;
//   TEST_F(Redirects, FollowANewLink) {
//     edge_options.location = "edgelink_status 307;";
//     const std::string code = api().create("https://example.com/");
//     EXPECT_EQ(edge().get("/" + code).location(), "https://example.com/");
//   }
class Stack {
 public:
  PostgresOptions postgres_options;
  RedisOptions redis_options;
  ServiceOptions service_options;
  EdgeOptions edge_options;
  bool with_redis = true;

  Postgres& postgres();
  Redis& redis();
  Service& service();
  Edge& edge();
  ApiClient api() { return service().api(); }
  // Runs a command of the program without starting `serve`.
  Outcome cli(const Arguments& arguments, const std::string& input = {});

  // The options with the stack's backends filled in, for a second instance.
  ServiceOptions connected(ServiceOptions options);
  EdgeOptions connected(EdgeOptions options);

 private:
  std::optional<Postgres> postgres_;
  std::optional<Redis> redis_;
  std::optional<Service> service_;
  std::optional<Edge> edge_;
};

class StackTest : public ::testing::Test, public Stack {};

}  // namespace edgelink::test
