#include <gtest/gtest.h>

#include "create-service/api/cors.hpp"
#include "tests/unit/settings.hpp"

namespace edgelink {
namespace {

Headers multipart(const std::string& body) {
  return form_fields(
      {.headers = {{"content-type", "Multipart/Form-Data; boundary=\"b 1\""}}, .body = body});
}

TEST(Form, ReadsMultipartAndRefusesEveryTruncation) {
  const std::string body =
      "--b 1\r\nContent-Disposition: form-data; name=\"url\"\r\n\r\na%20+\r\n--b\r\n"
      "--b 1\r\nContent-Type: text/plain\r\ncontent-disposition: form-data; name=t\r\n\r\n\r\n"
      "--b 1--";
  EXPECT_EQ(multipart(body + "\r\n"), (Headers{{"url", "a%20+\r\n--b"}, {"t", ""}}));
  for (std::size_t size = 0; size < body.size(); ++size) {
    EXPECT_THROW(multipart(body.substr(0, size)), Problem) << size;
  }
}

TEST(Form, RepeatsOnlyLists) {
  EXPECT_EQ(query_fields("t[]=a&t%5B%5D=b|c"), (Headers{{"t[]", "a"}, {"t[]", "b|c"}}));
  EXPECT_THROW(query_fields("t=a&t=b"), Problem);
}

TEST(Cors, ListsWholeOrigins) {
  const Cors cors(parse_settings("cors_origins = ['https://App.example:443/']"));
  const auto allows = [&](const std::string& origin) {
    return cors.preflight({.method = "OPTIONS", .headers = {{"origin", origin}}}).has_value();
  };
  EXPECT_TRUE(allows("https://app.example"));
  for (const char* other : {"http://app.example", "https://app.example.net", "null", ""}) {
    EXPECT_FALSE(allows(other)) << other;
  }
  for (const std::string bad : {"*", "app.example", "https://*.example", "https://a.example/b"}) {
    EXPECT_THROW(Cors(parse_settings("cors_origins = ['" + bad + "']")), BadSetting) << bad;
  }
}

}  // namespace
}  // namespace edgelink
