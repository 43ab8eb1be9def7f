#pragma once

#include <algorithm>
#include <string>
#include <vector>

#include "tests/system/clicks/click_fixture.hpp"

namespace edgelink::test {

class Reports : public ClickTest {
 protected:
  void SetUp() override {
    ClickTest::SetUp();
    service_options.settings = "domains = ['https://b.example']\n[clicks]\nkeep_days = '36500d'";
    postgres().sql(R"(
        INSERT INTO links (domain, code, url, owner, tags) VALUES
            ('', 'a', 'https://example.com/', 'ads', '{sms,spring}'),
            ('', 'b', 'https://example.com/', 'ads', '{sms}'),
            ('b.example', 'a', 'https://example.com/', 'ads', '{sms}'),
            ('', 'idle', 'https://example.com/', 'ads', '{sms,=1+1}'),
            ('', 'c', 'https://example.com/', 'blog', '{sms}'))");
  }

  ClickRow at(const std::string& time, std::uint32_t count, LinkKey key = {"", "a"}) {
    const auto minute =
        postgres().number("SELECT floor(extract(epoch FROM $1::timestamptz) / 60)", {time});
    return {key, static_cast<std::uint32_t>(minute), Device::kMobile, {'I', 'N'}, "t.co", count};
  }

  void count(const std::vector<ClickRow>& rows) {
    send(batch(rows));
    drain();
  }

  void count_campaign() {
    count({at("now", 1),
           at("now", 20, {"", "b"}),
           at("now", 300, {"b.example", "a"}),
           at("now", 4000, {"", "c"}),
           {{"", "b"}, wall_minute(), Device::kBot, {}, "", 9}});
  }

  void edit(const std::string& code, const Json& fields) {
    const Response edited =
        api().request({.method = "PATCH", .path = "/api/links/" + code, .body = fields.dump()});
    ASSERT_EQ(edited.status, 200) << edited;
  }

  Json get(const std::string& path) {
    const Response response = api().get(path);
    EXPECT_EQ(response.status, 200) << response;
    return response.json();
  }

  // The link's series, which its tag's must equal. A range without an end moves with the clock, and
  // could differ between the two requests, so the query names one.
  std::string series(const std::string& query) {
    const Json of_link = stats(query, "a");
    const Json of_tag = get("/api/stats?owner=ads&tag=spring&" + query);
    for (const char* member : {"series", "range", "warnings", "referrers"}) {
      EXPECT_EQ(of_tag[member], of_link[member]) << query;
    }
    Json points = of_link["series"];
    points.erase(std::remove_if(points.begin(), points.end(),
                                [](const Json& point) { return point["clicks"] == 0; }),
                 points.end());
    return listed(points, "start");
  }
};

}  // namespace edgelink::test
