#include "tests/system/clicks/click_fixture.hpp"

namespace edgelink::test {
namespace {

using testing::HasSubstr;

class Stats : public ClickTest {
 protected:
  // Clicks on both sides of the last midnight.
  void SetUp() override {
    ClickTest::SetUp();
    const LinkKey key{"", "promo"};
    send(batch({{key, midnight - 1, Device::kMobile, {'D', 'E'}, "t.co", 5},
                {key, midnight, Device::kDesktop, {'U', 'S'}, "", 3},
                {key, midnight, Device::kBot, {}, "", 7},
                {key, midnight + 1, Device::kMobile, {'D', 'E'}, "-2-3", 2},
                {key, midnight + 61, Device::kUnknown, {}, "", 1}}));
  }

  std::string range(std::uint32_t from, std::uint32_t to) {
    return "from=" + time_of_minute(from) + "&to=" + time_of_minute(to);
  }

  std::vector<int> series(const std::string& query) {
    std::vector<int> clicks;
    const Json reply = stats(query);
    for (const Json& point : reply["series"]) {
      clicks.push_back(point["clicks"]);
    }
    return clicks;
  }

  const std::uint32_t midnight = wall_minute() / kDayMinutes * kDayMinutes;
};

TEST_F(Stats, GiveTotalsSeriesAndBreakdowns) {
  drain();
  const Json reply = stats();
  EXPECT_EQ(reply["clicks"], 11);
  EXPECT_EQ(reply["bots"], 7);
  EXPECT_TRUE(reply["as_of"].is_string());
  EXPECT_EQ(reply["series"].size(), 30U);
  EXPECT_EQ(listed(reply["referrers"]), "t.co=5 (direct)=3 -2-3=2 (unknown)=1");
  EXPECT_EQ(listed(reply["countries"]), "DE=7 US=3 (unknown)=1");
  EXPECT_EQ(listed(reply["devices"]), "mobile=7 desktop=3 (unknown)=1");
  EXPECT_EQ(listed(stats("limit=1")["referrers"]), "t.co=5 (others)=6");

  const std::string around = range(midnight - 2, midnight + 2);
  EXPECT_EQ(series("interval=minute&" + around), (std::vector{0, 5, 3, 2}));
  EXPECT_EQ(series("interval=hour&" + around), (std::vector{5, 5}));
  EXPECT_EQ(series("interval=day&" + around), (std::vector{5, 5}));
  EXPECT_EQ(stats("interval=hour&" + around)["series"][1],
            (Json{{"start", time_of_minute(midnight)}, {"clicks", 5}, {"bots", 7}}));
  EXPECT_EQ(listed(stats("interval=minute&" + range(midnight - 1, midnight))["countries"]), "DE=5");
}

TEST_F(Stats, ComeAsSafeCsvAndAsAChart) {
  drain();
  const Response csv = api().get("/links/promo/stats?format=csv");
  EXPECT_EQ(csv.header("Content-Type"), "text/csv; charset=utf-8");
  for (const std::string& line : std::vector<std::string>{
           "kind,name,clicks,bots", "total,promo,11,7", "day," + time_of_minute(midnight) + ",6,7",
           "referrer,'-2-3,2,", "country,DE,7,", "cache are left out"}) {
    EXPECT_THAT(csv.body, HasSubstr(line));
  }
  EXPECT_THAT(api().get("/api/links/promo/stats", {{"Accept", "text/csv"}}).body,
              HasSubstr("total,promo,11,7"));

  const std::string yesterday =
      api().get("/links/promo/stats?format=csv&" + range(midnight - 60, midnight)).body;
  EXPECT_THAT(yesterday, HasSubstr("total,promo,5,0"));
  EXPECT_THAT(yesterday, HasSubstr("all_time,promo,11,7"));
  EXPECT_THAT(cli({"stats", "promo", "--from", time_of_minute(midnight - 60), "--to",
                   time_of_minute(midnight + 60)})
                  .out,
              testing::ContainsRegex("Referrers from .* to .*, 11 in all"));

  const Outcome chart = cli({"stats", "promo"});
  EXPECT_EQ(chart.status, 0) << chart.err;
  EXPECT_THAT(chart.out, HasSubstr("Clicks: 11   Bots: 7   Complete up to"));
  EXPECT_THAT(chart.out, HasSubstr(time_of_minute(midnight).substr(0, 10) + "  6 ████"));
  EXPECT_EQ(Json::parse(cli({"stats", "promo", "--json"}).out)["clicks"], 11);
  EXPECT_EQ(cli({"stats", "missing"}).status, 1);
}

TEST_F(Stats, NameTheParameterAtFault) {
  const std::pair<std::string, const char*> queries[] = {
      {"interval=week", "interval"},
      {"from=yesterday", "from"},
      {range(midnight, midnight), "from"},
      {"from=2020-01-01&interval=hour", "from"},
      {"interval=minute&" + range(midnight - 9 * kDayMinutes, midnight - 8 * kDayMinutes), "to"},
      {"limit=0", "limit"},
      {"format=xml", "format"}};
  for (const auto& [query, field] : queries) {
    const Response response = api().get("/api/links/promo/stats?" + query);
    EXPECT_EQ(response.status, 400) << query;
    EXPECT_EQ(response.json()["field"], field) << query;
  }
}

TEST_F(Stats, AreOnlyForTheOwnerAndRankOnlyTheirLinks) {
  postgres().insert_link({.code = "old", .url = "https://example.com/", .owner = "ads"});
  postgres().insert_link({.code = "new", .url = "https://example.com/", .owner = "ads"});
  postgres().insert_link(
      {.code = "new", .url = "https://example.com/", .domain = "b.example", .owner = "blog"});
  postgres().sql("UPDATE links SET title = '=1+1' WHERE code = 'old'");
  send(batch({{.key = {"", "old"}, .minute = midnight - 9 * kDayMinutes, .count = 9},
              {.key = {"", "new"}, .minute = midnight, .count = 8},
              {.key = {"b.example", "new"}, .minute = midnight, .count = 500}}));
  drain();
  const ApiClient ads = service().api(service().add_key("ads"));
  const auto top = [](const ApiClient& client, const std::string& query) {
    return listed(client.get("/api/stats/top?" + query).json()["links"], "code");
  };
  EXPECT_EQ(top(ads, ""), "old=9 new=8");
  EXPECT_EQ(top(ads, range(midnight - kDayMinutes, midnight + 1)), "new=8");
  EXPECT_EQ(top(api(), "owner=*&limit=3"), "new=500 promo=11 old=9");
  EXPECT_EQ(top(api(), "owner=blog"), "new=500");
  EXPECT_THAT(ads.get("/api/stats/top?format=csv").body, HasSubstr(",'=1+1,9,0,"));
  EXPECT_EQ(ads.get("/api/stats/top?owner=blog").status, 403);

  EXPECT_EQ(ads.get("/api/links/new/stats").json()["clicks"], 8);
  EXPECT_EQ(ads.get("/api/links/new/stats?domain=b.example").status, 404);
  EXPECT_EQ(stats("domain=b.example", "new")["clicks"], 500);
  EXPECT_EQ(service().api("").get("/api/links/new/stats").status, 401);
}

TEST_F(Stats, SayWhatTheyLeaveOut) {
  with_redis = false;
  postgres().insert_link({.code = "exact", .url = "https://example.com/", .cdn_ttl = 0});
  const Json reply = stats();
  EXPECT_EQ(reply["clicks"], 0);
  EXPECT_TRUE(reply["as_of"].is_null());
  EXPECT_EQ(reply["omits_cdn_hits"], true);
  EXPECT_THAT(reply["note"].get<std::string>(),
              testing::AllOf(HasSubstr("Redis"), HasSubstr("CDN's cache are left out")));
  EXPECT_EQ(stats("", "exact")["omits_cdn_hits"], false);
}

TEST_F(Stats, FoldADaysRareReferrersTogether) {
  std::vector<std::string> hosts(300);
  std::vector<ClickRow> rows;
  for (std::string& host : hosts) {
    host = "h" + std::to_string(rows.size()) + ".example";
    rows.push_back({{"", "promo"}, midnight, Device::kMobile, {}, host});
  }
  send(batch(rows));
  drain();
  const Json referrers = stats("limit=1000&" + range(midnight, midnight + 1))["referrers"];
  ASSERT_EQ(referrers.size(), 101U);
  EXPECT_EQ(referrers[0], (Json{{"name", "(direct)"}, {"clicks", 3}}));
  EXPECT_EQ(referrers[100], (Json{{"name", "(others)"}, {"clicks", 203}}));
}

using LinkMinutes = ClickTest;

TEST_F(LinkMinutes, AreFoundInHoursThatStartAtAnyMinute) {
  const std::uint32_t first = wall_minute() / 60 * 60 - 180 + 17;
  std::vector<ClickRow> rows;
  for (const std::uint32_t later : {0U, 59U, 60U}) {
    rows.push_back({.key = {"", "promo"}, .minute = first + later, .count = later + 1});
  }
  send(batch(rows));
  drain();
  send(batch({rows[1]}));
  drain();
  EXPECT_EQ(postgres().sql("SELECT extract(minute FROM hour) FROM click_link_hours ORDER BY hour"),
            (Rows{{"17"}, {"0"}, {"17"}}));
  const Json series = stats("interval=minute&from=" + time_of_minute(first + 59) +
                            "&to=" + time_of_minute(first + 61))["series"];
  EXPECT_EQ(listed(series, "start"),
            time_of_minute(first + 59) + "=120 " + time_of_minute(first + 60) + "=61");
}

}  // namespace
}  // namespace edgelink::test
