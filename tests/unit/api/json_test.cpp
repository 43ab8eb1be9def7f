#include "create-service/base/json.hpp"

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include "create-service/base/json_fields.hpp"
#include "create-service/base/problem.hpp"

namespace edgelink {
namespace {

using ::testing::StartsWith;

// Reads one field of each type.
std::string fault_in(const std::string& text) {
  try {
    const Json body = parse_json(text);
    const JsonFields fields(body, {"text", "count", "flag", "time", "list"});
    fields.integer("count", -1, 10);
    fields.boolean("flag");
    fields.time("time");
    fields.text_list("list");
    fields.required_text("text");
  } catch (const Problem& problem) {
    EXPECT_EQ(problem.status, 400);
    EXPECT_THAT(problem.what(), StartsWith(problem.field + " "));
    return problem.what();
  }
  return "none";
}

TEST(StrictJson, AgreesWithTheLibraryOnGoodText) {
  const std::string text = R"({"a":[1,-2,3.5,[],{"b":{"a":null}},[["\u00e9"]]],"b":true,"c":{}})";
  EXPECT_EQ(parse_json(text), Json::parse(text));
}

TEST(StrictJson, RefusesWhatIsMalformedOrAmbiguous) {
  for (const char* text : {"{", "{} x", "{\"text\":\"\xff\"}", R"({"text":"\ud800"})", "[1e999]"}) {
    EXPECT_THAT(fault_in(text), StartsWith("body is not valid JSON")) << text;
  }
  EXPECT_THAT(fault_in(""), StartsWith("body is empty"));
  EXPECT_EQ(fault_in(R"({"text":"a","t\u0065xt":"b"})"), "text is given twice");
  EXPECT_EQ(fault_in(R"({"text":"a\u0000b"})"), "text contains a NUL character");
  EXPECT_EQ(fault_in(std::string("{}\0{", 4)), "body contains a NUL character");
}

TEST(StrictJson, BoundsDepthAndSize) {
  EXPECT_NO_THROW(parse_json(std::string(32, '[') + std::string(32, ']')));
  EXPECT_EQ(fault_in(std::string(60'000, '[')), "body is nested more than 32 deep");
  std::string members = "{";
  for (int i = 0; i <= 1000; ++i) {
    members += "\"" + std::to_string(i) + "\":0,";
  }
  EXPECT_EQ(fault_in(members), "body has an object with more than 1000 members");
  std::string values = "[";
  for (int i = 0; i < 100'000; ++i) {
    values += "0,";
  }
  EXPECT_EQ(fault_in(values), "body has more than 100000 values");
}

TEST(JsonFields, NameTheFieldAtFault) {
  EXPECT_EQ(fault_in(R"({"text":"a","count":10,"flag":null,"list":[]})"), "none");
  EXPECT_EQ(fault_in("[]"), "body must be a JSON object");
  EXPECT_EQ(fault_in(R"({"text":null})"), "text is required");
  EXPECT_EQ(fault_in(R"({"text":1})"), "text must be a string");
  EXPECT_EQ(fault_in(R"({"flag":"true"})"), "flag must be true or false");
  EXPECT_EQ(fault_in(R"({"list":["a",1]})"), "list must be an array of strings");
  EXPECT_THAT(fault_in(R"({"txet":"a"})"), StartsWith("txet is an unknown field"));
  EXPECT_THAT(fault_in(R"({"time":1893456000})"), StartsWith("time must be an RFC 3339 time"));
  for (const std::string count : {"11", "-2", "1.5", "\"1\"", "18446744073709551615"}) {
    EXPECT_EQ(fault_in("{\"count\":" + count + "}"), "count must be a whole number from -1 to 10");
  }
}

}  // namespace
}  // namespace edgelink
