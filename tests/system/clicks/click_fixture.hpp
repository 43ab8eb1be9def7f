#pragma once

#include <chrono>
#include <cstdint>
#include <string>
#include <vector>

#include "common/click_batch.hpp"
#include "common/redis_keys.hpp"
#include "tests/harness/stack.hpp"

namespace edgelink::test {

inline constexpr const char* kPhoneAgent = "Mozilla/5.0 (iPhone; CPU iPhone OS 17_5) Mobile/15E148";
inline constexpr std::uint32_t kDayMinutes = 24 * 60;

inline std::int64_t wall_ms() {
  using namespace std::chrono;
  return duration_cast<milliseconds>(system_clock::now().time_since_epoch()).count();
}

inline std::uint32_t wall_minute() {
  return static_cast<std::uint32_t>(wall_ms() / 60'000);
}

// A stack with the link "promo".
class ClickTest : public StackTest {
 protected:
  void SetUp() override {
    service_options.environment["EDGELINK_CLICKS_INTERVAL"] = "50ms";
    // Older than any click that a test makes up.
    postgres().sql("ALTER TABLE links ALTER created_at SET DEFAULT '2020-01-01Z'");
    postgres().insert_link("promo", "https://example.com/");
  }

  // As an edge would seal it, under a new id.
  std::string batch(const std::vector<ClickRow>& rows, std::int64_t sealed_ms = wall_ms()) {
    ClickBatchBuilder builder;
    for (const ClickRow& row : rows) {
      EXPECT_TRUE(builder.add(row));
    }
    return builder.encode({.sealed_ms = sealed_ms, .writer = 1, .sequence = ++sequence_});
  }

  std::string promo_batch(std::uint32_t clicks, std::int64_t sealed_ms = wall_ms()) {
    return batch({{.key = {"", "promo"}, .minute = wall_minute(), .count = clicks}}, sealed_ms);
  }

  static Arguments xadd(const std::string& bytes) {
    return {"XADD", std::string(kClickStreamKey), "*", std::string(kClickBatchField), bytes};
  }
  void send(const std::string& bytes) { ASSERT_FALSE(redis().command(xadd(bytes)).is_error); }

  // Clicks leave each of these only with, or after, the commit that puts them in the next.
  void drain() {
    service();
    wait_until("an empty click stream", [&] {
      return redis().command({"XLEN", std::string(kClickStreamKey)}).integer == 0;
    });
    wait_until("an empty journal",
               [&] { return postgres().sql("SELECT FROM click_journal").empty(); });
  }

  std::int64_t complete_through_ms() {
    return postgres().number("SELECT merged_through_ms FROM click_coverage");
  }

  // Waits until the service vouches for everything up to now.
  void settle() {
    service();
    const std::int64_t now = wall_ms();
    wait_until("as_of to reach the present", [&] { return complete_through_ms() > now; });
  }

  std::int64_t total(const std::string& code = "promo") {
    return postgres().number("SELECT coalesce(sum(clicks), 0) FROM click_totals WHERE code = $1",
                             {code});
  }

  Json stats(const std::string& query = {}, const std::string& code = "promo") {
    const Response response = api().get("/api/links/" + code + "/stats?" + query);
    EXPECT_EQ(response.status, 200) << response;
    return response.json();
  }

  // "name=clicks name=clicks"
  static std::string listed(const Json& entries, const char* name = "name") {
    std::string text;
    for (const Json& entry : entries) {
      if (!text.empty()) text += ' ';
      text += entry[name].get<std::string>() + "=" + entry["clicks"].dump();
    }
    return text;
  }

  std::string time_of_minute(std::uint32_t minute) {
    return postgres().value(
        R"(SELECT to_char(to_timestamp($1::bigint * 60) AT TIME ZONE 'UTC',
                          'YYYY-MM-DD"T"HH24:MI:SS"Z"'))",
        {std::to_string(minute)});
  }

 private:
  std::int64_t sequence_ = 0;
};

}  // namespace edgelink::test
