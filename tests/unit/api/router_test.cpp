#include <gtest/gtest.h>

#include "create-service/api/client_address.hpp"
#include "create-service/api/router.hpp"
#include "tests/unit/settings.hpp"

namespace edgelink {
namespace {

const std::vector<Route>& sample_routes() {
  static const std::vector<Route> routes({{.method = "GET", .path = "/"},
                                          {.method = "GET", .path = "/api/links/{code}"},
                                          {.method = "DELETE", .path = "/api/links/{code}"},
                                          {.method = "GET", .path = "/api/links/top"},
                                          {.method = "GET", .path = "/rest/urls/{code*}"},
                                          {.method = "GET", .path = "/rest/urls/{code*}/rules"},
                                          {.method = "POST", .path = "/api/links/batch"},
                                          {.method = "GET", .path = "/api/links/{code}/stats"}});
  return routes;
}

std::string routed(const std::string& method, const std::string& target) {
  Request request{.method = method, .path = target};
  try {
    split_off_query(request);
    std::string found(match_route(sample_routes(), request).path);
    for (const auto& [name, value] : request.path_parameters) {
      found.append(" ").append(value);
    }
    return found;
  } catch (const Problem& problem) {
    return std::to_string(problem.status) +
           (problem.headers.empty() ? "" : " " + problem.headers[0].second);
  }
}

TEST(Router, DecodesParametersAfterSplittingThePath) {
  EXPECT_EQ(routed("GET", "/api/links/a%2Fstats"), "/api/links/{code} a/stats");
  EXPECT_EQ(routed("GET", "/api/links/a+%252F/stats?x=1"), "/api/links/{code}/stats a+%2F");
  EXPECT_EQ(routed("HEAD", "/links/a"), "/api/links/{code} a");
  EXPECT_EQ(routed("GET", "/?a"), "/");
}

TEST(Router, PrefersALiteralButOnlyForItsMethod) {
  EXPECT_EQ(routed("GET", "/api/links/top"), "/api/links/top");
  EXPECT_EQ(routed("GET", "/api/links/batch"), "/api/links/{code} batch");
  EXPECT_EQ(routed("PUT", "/links/batch"), "405 GET, HEAD, DELETE, POST");
}

TEST(Router, LetsAParameterSpanSegments) {
  EXPECT_EQ(routed("GET", "/rest/v3/urls/a/b/c"), "/rest/urls/{code*} a/b/c");
  EXPECT_EQ(routed("GET", "/rest/v1/urls/a/b%2Fc/rules"), "/rest/urls/{code*}/rules a/b/c");
  EXPECT_EQ(routed("GET", "/rest/urls/rules"), "/rest/urls/{code*} rules");
  EXPECT_EQ(routed("GET", "/rest/v4/urls/a"), "404");
}

TEST(Router, RefusesTheRest) {
  for (const char* target :
       {"/api/links/", "/api/links/a/", "/api/links//stats", "/linksa", "*", "//"}) {
    EXPECT_EQ(routed("GET", target), "404") << target;
  }
  for (const char* target : {"/links/a%00", "/links/%ff", "/?a=1&a=2", "/?a=%00", "/?%ff"}) {
    EXPECT_EQ(routed("GET", target), "400") << target;
  }
}

TEST(Query, IsTypedAndStrict) {
  Request request{.method = "GET", .path = "/?q=a+b%26&&n=7&t=2030-01-01T01:00:00+01:00"};
  split_off_query(request);
  EXPECT_EQ(request.query("q"), "a b&");
  EXPECT_EQ(request.query_integer("n", 1, 7), 7);
  EXPECT_EQ(format_rfc3339(request.query_time("t").value()), "2030-01-01T00:00:00Z");
  EXPECT_FALSE(request.query("absent"));
  EXPECT_THROW(request.query_integer("n", 1, 6), Problem);
  EXPECT_NO_THROW(request.allow_query({"q", "n", "t"}));
  EXPECT_THROW(request.allow_query({"q", "n"}), Problem);
}

TEST(ClientAddress, IsTheNearestUntrustedHop) {
  const TrustedProxies proxies(
      parse_settings("trusted_proxies = ['127.0.0.1', '192.0.2.8/29', '2001:db8::/32']"));
  EXPECT_EQ(proxies.client_address("127.0.0.1", "203.0.113.7, 192.0.2.10"), "203.0.113.7");
  EXPECT_EQ(proxies.client_address("127.0.0.1", "203.0.113.7, 192.0.2.16"), "192.0.2.16");
  EXPECT_EQ(proxies.client_address("127.0.0.2", "203.0.113.7"), "127.0.0.2");
  EXPECT_EQ(proxies.client_address("2001:db8::1", "203.0.113.7:4711"), "203.0.113.7");
  EXPECT_EQ(proxies.client_address("127.0.0.1", "[::FFFF:203.0.113.7]:1"), "203.0.113.7");
  EXPECT_EQ(proxies.client_address("127.0.0.1", "203.0.113.7, unknown"), "127.0.0.1");
  EXPECT_EQ(TrustedProxies(parse_settings("")).client_address("127.0.0.1", "203.0.113.7"),
            "127.0.0.1");
  for (const std::string bad : {"proxy.example", "10.0.0.0/33", "10.0.0.0/", "::/129"}) {
    EXPECT_THROW(TrustedProxies(parse_settings("trusted_proxies = ['" + bad + "']")), BadSetting);
  }
}

}  // namespace
}  // namespace edgelink
