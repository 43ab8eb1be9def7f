#include <algorithm>
#include <set>

#include "common/text.hpp"
#include "tests/harness/mock_server.hpp"
#include "tests/harness/relay.hpp"
#include "tests/harness/stack.hpp"

namespace edgelink::test {
namespace {

// With the shipped configuration, but for its ports and intervals.
class Prometheus : public Server {
 public:
  Prometheus(const Edge& edge, const Service& service) {
    std::string config = read_file(source_path("config/prometheus/prometheus.yml"));
    config = replaced(config, ":9113\"", ":" + std::to_string(edge.port()) + "\"");
    config = replaced(config, ":8081\"", ":" + std::to_string(service.port()) + "\"");
    directory().write("alerts.yml", read_file(source_path("config/prometheus/alerts.yml")));
    launch({"prometheus",
            "--config.file=" + directory().write("prometheus.yml", replaced(config, "15s", "1s")),
            "--storage.tsdb.path=" + directory().path("data"),
            "--web.listen-address=127.0.0.1:" + std::to_string(port())},
           {}, [&] { return get("/-/ready").status == 200; });
  }

  Response get(const std::string& path) const {
    return fetch(loopback_url(port()), {.path = path});
  }

  // Whether it gives at least one number. Throws if the query is refused.
  bool has_value(const std::string& query) const {
    const Response response = get("/api/v1/query?query=" + percent_encoded(query));
    if (response.status != 200) throw std::runtime_error(query + ": " + response.body);
    const Json samples = response.json()["data"]["result"];
    return std::any_of(samples.begin(), samples.end(),
                       [](const Json& sample) { return sample["value"][1] != "NaN"; });
  }
};

std::set<std::string> dashboard_queries() {
  std::set<std::string> queries;
  const Json dashboard = Json::parse(read_file(source_path("config/grafana/dashboard.json")));
  for (const Json& panel : dashboard["panels"]) {
    for (const Json& target : panel.value("targets", Json::array())) {
      const std::string query = replaced(target["expr"].get<std::string>(), "$edge", ".*");
      queries.insert(replaced(replaced(query, "$__rate_interval", "1m"), "$__range", "6h"));
    }
  }
  return queries;
}

// The metrics and recorded series that the rules read.
std::set<std::string> series_in_rules() {
  const std::string rules = read_file(source_path("config/prometheus/alerts.yml"));
  std::set<std::string> names;
  for (std::size_t at = 0; (at = rules.find("edgelink", at)) != std::string::npos; ++at) {
    const std::size_t end = rules.find_first_not_of("abcdefghijklmnopqrstuvwxyz0123456789_:", at);
    names.insert(rules.substr(at, end - at));
  }
  names.erase("edgelink");
  names.erase("edgelink_domain");  // a directive, in a summary
  return names;
}

class Monitoring : public StackTest {
 protected:
  void SetUp() override {
    service_options.settings =
        "[[cdn]]\nkind = 'webhook'\nsecret = 'a secret for this test'\nurl = '" + cdn_.url("/") +
        "'";
    silent_kafka_.hold_everything();
    service_options.environment["EDGELINK_KAFKA_BROKERS"] =
        "127.0.0.1:" + std::to_string(silent_kafka_.port());
  }

  void use_everything() {
    const std::string code = api().create("https://example.com/");
    edge().get_all({"/" + code, "/unknown"});
    edge().get("/" + code);
    api().post("/api/links", {{"url", "ftp://example.com/"}});
    api().del("/api/links/" + code);
  }

 private:
  MockServer cdn_;
  Relay silent_kafka_{cdn_.port()};
};

TEST_F(Monitoring, MetricsPassPromtool) {
  use_everything();
  for (const std::string& metrics : {service().metrics(), edge().metrics()}) {
    ASSERT_THAT(metrics, ::testing::HasSubstr("_seconds_bucket{"));
    const Outcome check = run({"promtool", "check", "metrics"}, {.input = metrics});
    EXPECT_EQ(check.status, 0) << check.out << check.err;
  }
}

TEST(Alerts, PassTheirRuleTests) {
  const std::string tests = source_path("tests/system/monitoring/alerts_test.yml");
  const Outcome outcome = run({"promtool", "test", "rules", tests});
  EXPECT_EQ(outcome.status, 0) << outcome.out << outcome.err;

  const std::string cases = read_file(tests);
  for (const std::string& line : lines_of(read_file(source_path("config/prometheus/alerts.yml")))) {
    if (!contains(line, "- alert: ")) continue;
    EXPECT_TRUE(contains(cases, line.substr(line.rfind(' ') + 1))) << "untested: " << line;
  }
}

TEST_F(Monitoring, EveryPanelAndRuleFindsDataInPrometheus) {
  const Prometheus prometheus(edge(), service());
  wait_until("both are scraped", [&] { return prometheus.has_value("sum(up) == 2"); });
  std::set<std::string> without_data = dashboard_queries();
  ASSERT_GT(without_data.size(), 20U);
  without_data.merge(series_in_rules());

  EXPECT_TRUE(eventually([&] {
    use_everything();
    std::erase_if(without_data,
                  [&](const std::string& query) { return prometheus.has_value(query); });
    return without_data.empty();
  })) << ::testing::PrintToString(without_data);
  EXPECT_FALSE(contains(prometheus.get("/api/v1/rules").body, R"("health":"err")"));
}

}  // namespace
}  // namespace edgelink::test
