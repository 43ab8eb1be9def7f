#include <string>

#include "tests/system/console/console_fixture.hpp"

namespace edgelink::test {
namespace {

TEST_F(Console, ReportsOnATagInTheBrowsersTimeZone) {
  api().create("https://example.com/sale",
               {{"alias", "sale"}, {"title", "Spring sale"}, {"tags", {"sms", "spring"}}});
  api().create("https://example.com/app", {{"alias", "app"}, {"tags", {"sms"}}});
  api().create("https://example.com/jobs", {{"alias", "jobs"}, {"tags", {"print"}}});
  const Rows days = postgres().sql(
      "SELECT (now() AT TIME ZONE 'UTC')::date - i FROM generate_series(3, 4) AS i ORDER BY 1");
  // Midnight in Kathmandu is 18:15 UTC.
  add_clicks("VALUES ('app', '" + days[0][0] + " 18:14Z'::timestamptz, 5), ('app', '" + days[0][0] +
             " 18:15Z', 7), ('jobs', '" + days[0][0] + " 18:15Z', 100)");
  add_clicks(
      "SELECT 'sale', now() - i * interval '1 day', 10 + i % 5 * 10 "
      "FROM generate_series(6, 25) AS i");

  // The menu of domains must not make a page wider than a phone.
  const std::string long_name = "links.autumn-campaign.marketing.example.com";
  ASSERT_EQ(cli({"domains", "add", "https://" + long_name}).status, 0);
  wait_until("the domain", [&] { return contains(api().get("/api/domains").body, long_name); });

  browser.devtools("Emulation.setTimezoneOverride", {{"timezoneId", "Asia/Kathmandu"}});
  sign_in(service().admin_key(), "#/clicks");
  browser.wait_for("#totals", "In this period 712");
  browser.wait_for("#tags", "print 1 100 sms 2 612 spring 1 600");
  browser.wait_for("#on-domain", long_name);
  look_at("overview");
  browser.click("#tags a[href$=sms]");
  browser.wait_for("#totals", "In this period 612");
  browser.wait_for("#top", "600 clicks s.example/app https://example.com/app 12 clicks");
  EXPECT_THAT(browser.text("#top"), ::testing::Not(::testing::HasSubstr("jobs")));
  look_at("tag");

  browser.click("#period [value=dates]");
  set_value("#from", days[1][0]);
  set_value("#to", days[0][0]);
  browser.wait_for("#clicks-error", "last day is before the first");
  EXPECT_EQ(browser.text("#totals"), "");
  set_value("#to", days[1][0]);
  browser.wait_for("#totals", "In this period 7 ");
  EXPECT_EQ(browser.run("return Chart.getChart('chart').data.datasets[0].data[0]"), 7);
  EXPECT_THAT(download("#csv", "sms-clicks.csv"),
              ::testing::HasSubstr(days[1][0] + "T00:00:00+05:45,7,"));
  EXPECT_THAT(browser.text("#breakdowns"), ::testing::HasSubstr("Referrers, "));
  look_at("tag-dates");

  browser.run("document.getElementById('whose').focus()");
  browser.press("\uE015");  // the arrow down
  wait_until("everyone's", [&] { return contains(browser.url(), "owner=*"); });
  EXPECT_EQ(focused(), "whose");
  const std::string address = browser.url();
  browser.open("about:blank");
  browser.open(address);
  browser.wait_for("#totals", "In this period 7 ");
  browser.wait_for("#top", "7 clicks");
  // Coming back to the tab refreshes at once, and so replaces the link that has the focus.
  browser.run(
      "(window.before = document.querySelector('#top a')).focus();"
      "document.dispatchEvent(new Event('visibilitychange'))");
  wait_until("a refresh", [&] { return browser.run("return before.isConnected") == false; });
  EXPECT_EQ(browser.run("return document.activeElement.href === before.href"), true);

  browser.click("#all-links");
  browser.wait_for("#links", "600 clicks");
  wait_for_links(2);
  look_at("tag-links");
  EXPECT_THAT(browser.take_errors(), ::testing::IsEmpty());
}

}  // namespace
}  // namespace edgelink::test
