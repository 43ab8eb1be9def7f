#include "tests/system/upgrade/mixed_fleet.hpp"

namespace edgelink::test {
namespace {

TEST_F(MixedFleet, ATagsReportHoldsWhatEitherServiceCountedFromEitherEdge) {
  postgres().insert_link("promo", "https://example.com/");
  postgres().sql("UPDATE links SET tags = '{sms}'");
  const auto click_on_released_edge = [&](int expected_total) {
    EXPECT_EQ(released_edge().get("/promo").status, 302);
    wait_until("the click", [&] {
      return postgres().number("SELECT coalesce(sum(clicks), 0) FROM click_totals") ==
             expected_total;
    });
  };
  released_service();
  click_on_released_edge(1);
  click_on_released_edge(2);
  released_service().stop();

  service();
  EXPECT_EQ(edge().get("/promo").status, 302);
  click_on_released_edge(4);
  for (const std::string interval : {"minute", "hour", "day"}) {
    EXPECT_EQ(api().get("/api/stats?owner=*&tag=sms&interval=" + interval).json()["clicks"], 4);
    EXPECT_EQ(api().get("/api/links/promo/stats?interval=" + interval).json()["range"]["clicks"],
              4);
  }
  EXPECT_EQ(postgres().number("SELECT sum(clicks) FROM click_losses"), 0);
}

}  // namespace
}  // namespace edgelink::test
