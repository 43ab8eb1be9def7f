// The steps of CHANGELOG.md, while visitors and API clients carry on.

#include <atomic>
#include <filesystem>
#include <thread>

#include "tests/harness/mock_server.hpp"
#include "tests/system/upgrade/released.hpp"

namespace edgelink::test {
namespace {

// Creates links and follows each on every edge, with one popular link, until it is destroyed.
class Customer {
 public:
  Customer(ApiClient api, std::vector<std::string> edges, std::atomic<int>& popular_visits)
      : api_(std::move(api)), edges_(std::move(edges)), popular_visits_(popular_visits) {}

  // Returns once some whole rounds have passed since the call.
  void carry_on() const {
    const int goal = rounds_ + 10;
    wait_until("more traffic", [&] { return rounds_ > goal; });
  }

 private:
  void run(const std::stop_token& stop) {
    while (!stop.stop_requested()) {
      const std::string target = "https://example.com/" + std::to_string(rounds_++);
      const Response created = api_.post("/api/links", {{"url", target}});
      ASSERT_EQ(created.status, 201) << created;
      for (const std::string& edge : edges_) {
        const std::string code = created.json().at("code");
        EXPECT_EQ(fetch(edge, {.path = "/" + code}).location(), target);
        EXPECT_EQ(fetch(edge, {.path = "/popular"}).location(), "https://example.com/popular");
        ++popular_visits_;
      }
    }
  }

  ApiClient api_;
  std::vector<std::string> edges_;
  std::atomic<int>& popular_visits_;
  std::atomic<int> rounds_ = 0;
  std::jthread thread_{[this](const std::stop_token& stop) { run(stop); }};
};

class Rehearsal : public ReleasedDeployment {
 protected:
  // Through this service, on both edges, and with the proof complete.
  void expect_takedowns_to_work(Service& through) {
    const std::string code = through.api().create("https://example.com/taken-down");
    const auto expect_everywhere = [&](int status) {
      const std::string proof = "/api/links/" + code + "/takedown";
      EXPECT_TRUE(eventually([&] {
        const Json takedown = through.api().get(proof).json();
        return takedown["complete"] == true && takedown["edges"].size() == 2;
      })) << through.api().get(proof);
      EXPECT_EQ(edge().get("/" + code).status, status);
      EXPECT_EQ(released_edge().get("/" + code).status, status);
    };
    expect_everywhere(302);
    EXPECT_EQ(through.api().del("/api/links/" + code).status, 204);
    expect_everywhere(410);
    EXPECT_EQ(through.api().post("/api/links/" + code + "/restore").status, 200);
    expect_everywhere(302);
  }

  // As a package does: a new file under the old name.
  void install_module(const std::string& module) {
    std::filesystem::remove(edge_options.module);
    std::filesystem::copy(module, edge_options.module);
  }

  std::string purge_settings() const {
    return "purge.repeat_delay = '100ms'\npurge.webhook = '" + cdn.url("/") + "'";
  }

  MockServer cdn;
  TempDir modules;
};

TEST_F(Rehearsal, TheDocumentedUpgradeDropsNothing) {
  service_options.settings = "abuse.creates_per_address = 'unlimited'\n" + purge_settings();
  edge_options.daemon = true;
  edge_options.module = modules.path("ngx_http_edgelink_module.so");
  install_module(released_build("ngx_http_edgelink_module.so"));
  released_service().api().create("https://example.com/popular", {{"alias", "popular"}});
  const std::vector<std::string> edges{edge().url(), released_edge().url()};
  std::atomic<int> visits = 0;
  std::optional<Customer> of_old_service(std::in_place, released_service().api(), edges, visits);
  of_old_service->carry_on();

  migrate();
  of_old_service->carry_on();
  const std::string early = released_service().api().create("https://example.com/early");
  EXPECT_EQ(released_service().api().del("/api/links/" + early).status, 204);
  EXPECT_TRUE(eventually([&] { return released_edge().get("/" + early).status == 410; }));

  std::optional<Customer> of_new_service(
      std::in_place, service().api(released_service().admin_key()), edges, visits);
  of_new_service->carry_on();
  of_old_service.reset();
  EXPECT_EQ(released_service().stop(), 0);
  expect_takedowns_to_work(service());

  install_module(module_path());
  edge().upgrade_binary();
  of_new_service->carry_on();
  expect_takedowns_to_work(service());
  of_new_service.reset();

  const auto counted = [&] {
    const Json stats = api().get("/api/links/popular/stats").json();
    return stats["clicks"].get<int>() + stats["bots"].get<int>();
  };
  wait_until("every visit to be counted", [&] { return counted() >= visits; });
  EXPECT_EQ(counted(), visits);
}

}  // namespace
}  // namespace edgelink::test
