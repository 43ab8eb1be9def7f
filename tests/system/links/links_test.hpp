#pragma once

#include <chrono>
#include <ctime>
#include <future>
#include <random>
#include <string>
#include <vector>

#include "tests/harness/stack.hpp"

namespace edgelink::test {

using ::testing::ElementsAre;
using ::testing::HasSubstr;

inline const std::string kTarget = "https://example.com/";
inline const std::string kCounterSettings =
    "[links]\ngenerator = 'counter'\ncounter_key = 'keep-this-secret'\n";

// The API needs no Redis.
class LinksTest : public StackTest {
 protected:
  LinksTest() { with_redis = false; }

  ApiClient api_of(const std::string& owner) {
    return service().api(service().add_key(owner, {"--rate", "unlimited"}));
  }

  std::int64_t link_count() { return postgres().number("SELECT count(*) FROM links"); }

  void wait_for_lock_waiters(int count) {
    wait_until("statements to wait for a lock", [&] { return postgres().lock_waiters() >= count; });
  }

  // Sends every request to both instances at once. The first instance's answers come first.
  std::vector<Response> send_to_both(Service& second, const std::vector<Request>& requests) {
    const ApiClient first_api = api();
    const ApiClient second_api = second.api(service().admin_key());
    auto others = std::async(std::launch::async, [&] { return second_api.request_all(requests); });
    std::vector<Response> responses = first_api.request_all(requests);
    for (Response& response : others.get()) {
      responses.push_back(std::move(response));
    }
    return responses;
  }
};

inline Request create_request(const Json& body, const Headers& headers = {}) {
  return {.method = "POST", .path = "/api/links", .headers = headers, .body = body.dump()};
}

// The results. It skips the check against the OpenAPI file, which is slow for hundreds of links.
inline Json create_many(Service& service, const Json& items) {
  const Response response =
      fetch(service.url(), {.method = "POST",
                            .path = "/api/links/batch",
                            .headers = {{"Authorization", "Bearer " + service.admin_key()}},
                            .body = Json{{"links", items}}.dump()});
  EXPECT_EQ(response.status, 200) << response;
  return response.json()["results"];
}

inline std::string code_of(const Response& response) {
  return response.json().value("code", "no code in " + response.body);
}

inline std::string seconds_from_now(int seconds) {
  const std::time_t time = std::time(nullptr) + seconds;
  std::tm parts{};
  std::string text(32, '\0');
  text.resize(std::strftime(text.data(), text.size(), "%FT%TZ", gmtime_r(&time, &parts)));
  return text;
}

// Seeded, and too irregular for PostgreSQL to compress.
inline std::string scrambled_text(std::size_t length, unsigned seed, std::string_view alphabet) {
  std::mt19937 random(seed);
  std::string text;
  while (text.size() < length) {
    text += alphabet[random() % alphabet.size()];
  }
  return text;
}

inline ::testing::AssertionResult is_refusal(const Response& response, int status,
                                             const std::string& field = {}) {
  if (response.status == status && response.header("Content-Type") == "application/problem+json" &&
      response.json().value("field", "") == field) {
    return ::testing::AssertionSuccess();
  }
  return ::testing::AssertionFailure() << response;
}

}  // namespace edgelink::test
