#include <gtest/gtest.h>

#include <string>
#include <vector>

#include "common/text.hpp"
#include "create-service/api/create_intake.hpp"
#include "create-service/base/json.hpp"
#include "create-service/links/create/idempotency_keys.hpp"
#include "create-service/links/link_fields.hpp"
#include "create-service/links/link_row.hpp"

namespace edgelink {
namespace {

using namespace std::string_literals;

IdempotencyKey key_from(const std::string& header, std::string_view body = "{}") {
  const Request request{.headers = {{"idempotency-key", header}}};
  return read_idempotency_key(request, parse_json(body)).value();
}

TEST(IdempotencyHeader, IsTheSameQuotedOrNot) {
  EXPECT_EQ(key_from("a-1").key, "a-1");
  EXPECT_EQ(key_from(R"("a-1")").key, "a-1");
  EXPECT_EQ(key_from(R"("a \"b\" \\")").key, R"(a "b" \)");
  EXPECT_EQ(key_from(std::string(255, 'k')).key.size(), 255U);
  EXPECT_FALSE(read_idempotency_key(Request{}, Json()));
}

TEST(IdempotencyHeader, IsRefusedIfMalformed) {
  for (const std::string& header : {""s, R"("")"s, R"(")"s, R"("open)"s, R"("a"b)"s, R"("a\n")"s,
                                    R"("a\)"s, "é"s, "a\tb"s, std::string(256, 'k')}) {
    EXPECT_THROW(key_from(header), Problem) << header;
  }
}

TEST(IdempotencyFingerprint, IgnoresOnlySpellingAndMemberOrder) {
  const auto fingerprint = [](std::string_view body) { return key_from("k", body).fingerprint; };
  const std::string first = fingerprint(R"({"links":[{"a":"/","b":[1,2]}]})");
  EXPECT_EQ(first, fingerprint(R"({ "links": [ {"b": [1, 2], "a": "\/"} ] })"));
  EXPECT_NE(first, fingerprint(R"({"links":[{"a":"/","b":[2,1]}]})"));
  EXPECT_NE(first, fingerprint(R"({"links":[{"a":"/","b":[12]}]})"));
  EXPECT_NE(first, fingerprint(R"({"links":[{"a":"/"},{"b":[1,2]}]})"));
}

TEST(LinkFields, HaveExactLimits) {
  EXPECT_EQ(title_fault(std::string(kMaxTitleBytes, 't')), nullptr);
  EXPECT_NE(title_fault(std::string(kMaxTitleBytes + 1, 't')), nullptr);
  EXPECT_NE(title_fault("\xff"), nullptr);
  EXPECT_NE(reason_fault("a\0b"s), nullptr);

  std::vector<std::string> tags = {std::string(kMaxTagBytes, 't')};
  while (tags.size() < kMaxTags) {
    tags.push_back(std::to_string(tags.size()));
  }
  EXPECT_EQ(tags_fault(tags), nullptr);
  tags.emplace_back("one more");
  EXPECT_NE(tags_fault(tags), nullptr);
  EXPECT_NE(tags_fault({std::string(kMaxTagBytes + 1, 't')}), nullptr);
  EXPECT_NE(tags_fault({""}), nullptr);
  EXPECT_NE(tags_fault({"a", "a"}), nullptr);
}

TEST(LinkFields, GiveAState) {
  const Time now = current_time();
  Link link{.url = "https://example.com/", .expires_at = now};
  EXPECT_EQ(link.state(now - std::chrono::microseconds(1)), LinkState::kActive);
  EXPECT_EQ(link.state(now), LinkState::kExpired);
  link.disabled_at = now;
  EXPECT_EQ(link.state(now), LinkState::kDisabled);
}

}  // namespace
}  // namespace edgelink
