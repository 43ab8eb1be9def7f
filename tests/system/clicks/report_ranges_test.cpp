#include <string>

#include "tests/system/clicks/reports_fixture.hpp"

namespace edgelink::test {
namespace {

using testing::HasSubstr;

TEST_F(Reports, AreExactInAZoneThatIsOffTheHour) {
  count({at("2024-01-09 23:59+05:45", 1), at("2024-01-10 00:00+05:45", 20),
         at("2024-01-10 23:59+05:45", 300), at("2024-01-11 00:00+05:45", 4000)});
  const std::string day = "from=2024-01-10&to=2024-01-11&tz=Asia/Kathmandu";
  EXPECT_EQ(series(day), "2024-01-10T00:00:00+05:45=320");
  EXPECT_EQ(series(day + "&interval=hour"),
            "2024-01-10T00:00:00+05:45=20 2024-01-10T23:00:00+05:45=300");
  EXPECT_EQ(series("from=2024-01-10&to=2024-01-11&tz=Asia/Kolkata"),
            "2024-01-10T00:00:00+05:30=4300");
  EXPECT_EQ(listed(get("/api/stats/top?owner=ads&" + day)["links"], "code"), "a=320");

  const Json reply = stats(day, "a");
  EXPECT_EQ(reply["range"]["exact"], true);
  EXPECT_EQ(reply["breakdown_range"]["exact"], false);
  EXPECT_THAT(reply["warnings"].dump(),
              HasSubstr("the 4321 clicks from 2024-01-09T05:45:00+05:45"));

  EXPECT_EQ(cli({"clicks", "export", "--from", "2024-01-10", "--to", "2024-01-12", "--tz",
                 "Asia/Kathmandu"})
                .out,
            "domain,code,start,clicks,bots\r\n,a,2024-01-10T00:00:00+05:45,320,0\r\n"
            ",a,2024-01-11T00:00:00+05:45,4000,0\r\n");
}

TEST_F(Reports, FollowDaylightSaving) {
  count({at("2024-11-02 23:59-07", 1), at("2024-11-03 01:30-07", 20),
         at("2024-11-03 01:30-08", 300), at("2024-11-03 23:59-08", 4000),
         at("2024-11-04 00:00-08", 50'000)});
  const std::string day = "from=2024-11-03&to=2024-11-04&tz=America/Los_Angeles";
  EXPECT_EQ(series(day), "2024-11-03T00:00:00-07:00=4320");
  EXPECT_EQ(series(day + "&interval=hour"),
            "2024-11-03T01:00:00-07:00=20 2024-11-03T01:00:00-08:00=300 "
            "2024-11-03T23:00:00-08:00=4000");
  EXPECT_EQ(stats(day + "&interval=hour")["series"].size(), 25U);
  EXPECT_EQ(
      stats("from=2024-03-10&to=2024-03-11&tz=America/Los_Angeles&interval=hour")["series"].size(),
      23U);
  // This zone's day began at 01:00.
  EXPECT_EQ(stats("from=2018-11-04&to=2018-11-05&tz=America/Sao_Paulo")["range"]["from"],
            "2018-11-04T01:00:00-02:00");
}

TEST_F(Reports, NeverWidenARangeSilently) {
  count({at("2024-01-09 20:00-08", 1), at("2024-01-10 12:00-08", 5), at("2024-01-11 04:00-08", 1)});
  const Json day = stats("from=2024-01-10T00:00:00-08:00&to=2024-01-11T00:00:00-08:00", "a");
  EXPECT_EQ(day["range"]["clicks"], 5);
  EXPECT_EQ(day["range"]["exact"], true);

  const std::string odd = "from=2024-01-10T20:01:00Z&to=2024-01-10T20:02:00Z";
  EXPECT_EQ(stats(odd, "a")["range"]["exact"], false);
  EXPECT_THAT(api().get("/api/links/a/stats?format=csv&" + odd).body,
              HasSubstr("so the range is 2024-01-10T20:00:00Z to 2024-01-10T20:15:00Z"));
  for (const char* zone :
       {"", "Mars/Olympus", "Asia", "localtime", "/etc/localtime", "Asia/../UTC"}) {
    EXPECT_EQ(api().get(std::string("/api/stats?tz=") + zone).json()["field"], "tz") << zone;
  }
}

TEST_F(Reports, SayWhereCountsByTheHourAreTooCoarse) {
  postgres().sql("UPDATE click_progress SET hourly_before = '2024-01-11'");
  const std::string days = "from=2024-01-11&to=2024-01-12&tz=Asia/";
  EXPECT_EQ(stats(days + "Dhaka", "a")["range"]["exact"], true);
  EXPECT_EQ(stats(days + "Kolkata", "a")["range"]["exact"], false);
  EXPECT_EQ(stats("from=2024-01-12&to=2024-01-13&tz=Asia/Kolkata", "a")["range"]["exact"], true);
  EXPECT_THAT(get("/api/stats/top?" + days + "Kolkata")["warnings"].dump(),
              HasSubstr("too coarse"));
}

}  // namespace
}  // namespace edgelink::test
