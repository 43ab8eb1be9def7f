#include <string>

#include "tests/system/console/console_fixture.hpp"

namespace edgelink::test {
namespace {

using ::testing::HasSubstr;
using ::testing::Not;

constexpr const char* kIphone = "Mozilla/5.0 (iPhone; CPU iPhone OS 17_0 like Mac OS X) Mobile";

TEST_F(Console, EditsWithProofAndLosesNobodysChange) {
  edge_options.http = "edgelink_name lisbon;";
  api().create("https://example.com/old",
               {{"alias", "app"}, {"tags", {"a, b"}}, {"expires_at", "2090-01-02T03:04:05Z"}});
  ASSERT_EQ(edge().get("/app").location(), "https://example.com/old");
  sign_in(service().admin_key(), "#/link?code=app");
  browser.click("#edit");
  browser.type("[name=url]", "example.com/new");
  browser.type("[name=tags]", value_of("[name=tags]") + ", print");
  browser.click("#add-rule");
  browser.type("[name='rules[0].url']", "example.com/de" + kEnter);
  browser.wait_for(".rule", "Rule 1 needs a system");
  browser.type("[name='rules[0].when.country']", "Germany" + kEnter);
  browser.wait_for(".rule", "In rule 1, the country");
  browser.type("[name='rules[0].when.country']", "DE, AT");
  EXPECT_EQ(browser.text("#dialog-error"), "");
  browser.click("#add-rule");
  browser.click("[name='rules[1].when.os'][value=ios]");
  browser.type("[name='rules[1].url']", "example.com/ios");
  browser.click(".rule + .rule .up");
  look_at("edit");

  const Request retitle{
      .method = "PATCH", .path = "/api/links/app", .body = R"({"title": "Our app"})"};
  ASSERT_EQ(api().request(retitle).status, 200);
  browser.click("#confirm");
  browser.wait_for("#dialog-error", "Someone changed this link");
  EXPECT_EQ(value_of("[name=title]"), "Our app");
  browser.click("#confirm");
  browser.wait_for("#proof", "Edit complete");
  browser.wait_for("#layers", "Edge lisbon done");
  EXPECT_EQ(edge().get("/app").location(), "https://example.com/new");
  EXPECT_EQ(edge().get("/app", {{"User-Agent", kIphone}}).location(), "https://example.com/ios");
  const Json link = api().get("/api/links/app").json();
  EXPECT_EQ(link["title"], "Our app");
  EXPECT_EQ(link["tags"], Json::array({"a, b", "print"}));
  EXPECT_THAT(link["expires_at"].get<std::string>(), HasSubstr("03:04:05"));
  EXPECT_EQ(browser.text("#rules"),
            "System is iOS https://example.com/ios Country is DE or AT https://example.com/de");
  EXPECT_THAT(browser.text("#history"),
              HasSubstr("Destination: https://example.com/old → https://example.com/new"));
  look_at("edited");

  browser.click("#hand-over");
  browser.type("[name=owner]", "blog" + kEnter);
  browser.wait_for("#history", "Owner: admin → blog");
  browser.click("#erase");
  browser.click("#confirm");
  browser.wait_for("#proof", "Erasure complete");
  EXPECT_EQ(edge().get("/app").status, 410);
  EXPECT_THAT(browser.text("#view"), Not(HasSubstr("example.com")));
  EXPECT_EQ(browser.text("#edit") + browser.text("#restore") + browser.text("#erase"), "");
  look_at("erased");
}

TEST_F(Console, AnOpenPageFollowsTheClockAndOtherPeoplesChanges) {
  sign_in(service().admin_key());
  browser.click("#options summary");
  browser.type("[name=alias]", "launch");
  set_value("[name=starts_at]", "2090-01-02T03:04");
  browser.type("#url", "example.com/" + kEnter);
  browser.wait_for("#links", "scheduled");
  browser.click("#links a");
  browser.wait_for("#link-state", "scheduled");

  postgres().sql("UPDATE links SET starts_at = NULL, expires_at = now()");
  browser.wait_for("#link-state", "expired");
  postgres().sql("UPDATE links SET expires_at = NULL");
  browser.click("#disable");
  browser.click("#confirm");
  browser.wait_for("#proof", "Takedown");
  ASSERT_EQ(api().post("/api/links/launch/restore", Json::object()).status, 200);
  browser.wait_for("#link-state", "active");
  EXPECT_EQ(browser.text("#proof-title"), "Restore");
}

TEST_F(Console, AdminsManageDomainsAndKeysAndAKeyIsOfferedOnlyWhatItMayDo) {
  sign_in(service().admin_key(), "#/domains");
  browser.click("#actions button");
  browser.click("[name=ignore_case]");
  browser.type("[name=base_url]", "qr.example" + kEnter);
  browser.wait_for("#table", "qr.example https://qr.example Ignored");
  look_at("domains");

  browser.click("#to-keys");
  browser.wait_for("#title", "Keys");
  browser.click("#actions .primary");
  browser.click("[name=scopes][value=edit]");
  browser.click("[name=scopes][value=disable]");
  browser.click("[name=domains][value='qr.example']");
  browser.type("[name=owner]", "print");
  look_at("new-key");
  browser.press(kEnter);
  browser.wait_for("#table", "read, create on qr.example");
  const std::string key = browser.text("#secret");
  look_at("keys");

  browser.click("#sign-out");
  browser.type("#key", key + kEnter);
  browser.type("#url", "example.com/flyer" + kEnter);
  browser.wait_for("#links", "qr.example/");
  EXPECT_EQ(browser.text("#menu"), "Links Clicks");
  // In capitals the link fits 25 modules, where bytes would need 29. The margin adds 8.
  EXPECT_THAT(download("#save-svg", postgres().sql("SELECT code FROM links")[0][0] + ".svg"),
              HasSubstr("viewBox=\"0 0 33 33\""));
  browser.click("#links a");
  browser.wait_for("#link-state", "active");
  EXPECT_EQ(browser.text(".heading .end"), "");

  browser.click("#sign-out");
  browser.type("#key", service().admin_key() + kEnter);
  browser.click("#to-keys");
  browser.click("#actions button:not(.primary)");
  browser.type("[name=from]", "print");
  expect_notice("1 link handed over", [&] { browser.type("[name=to]", "ads" + kEnter); });
  const std::string row = "#table tr:has(a[href*='" +
                          service().api(key).get("/api/me").json()["id"].get<std::string>() + "'])";
  browser.click(row + " .danger");
  browser.click("#confirm");
  browser.wait_for(row, "revoked");
  browser.click(row + " .danger");
  expect_notice("1 link disabled", [&] { browser.click("#confirm"); });
  browser.click(row + " a");
  browser.wait_for("#links", "disabled ads");
}

}  // namespace
}  // namespace edgelink::test
