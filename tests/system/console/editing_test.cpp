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

  browser.type("[name=title]", "Mine");
  ASSERT_EQ(api()
                .patch("/api/links/app",
                       Json::parse(R"({"title": "Our app", "cdn_ttl": 5, "tags": ["a, b", "web"],
      "rules": [{"when": {"percent": 20}, "url": "https://example.com/b"}]})"))
                .status,
            200);
  browser.click("#confirm");
  browser.wait_for("#dialog-error", "Title: theirs is “Our app”, and yours “Mine”.");
  EXPECT_EQ(value_of("[name=cdn_ttl]"), "5");
  EXPECT_EQ(value_of("[name='rules[0].when.percent']"), "20");
  look_at("conflict");
  browser.click(".rule .remove");
  browser.click("[name=forward_path]");
  browser.type("[name=expired_url]", "example.com/over");
  browser.click("#confirm");
  browser.wait_for("#rules", "System is iOS");  // until then, the proof is of the other's edit
  browser.wait_for("#proof", "Edit complete");
  browser.wait_for("#layers", "Edge lisbon done");
  EXPECT_EQ(edge().get("/app").location(), "https://example.com/new");
  EXPECT_EQ(edge().get("/app", {{"User-Agent", kIphone}}).location(), "https://example.com/ios");
  const Json link = api().get("/api/links/app").json();
  EXPECT_EQ(link["title"], "Mine");
  EXPECT_EQ(link["forward_path"], true);
  EXPECT_EQ(link["expired_url"], "https://example.com/over");
  EXPECT_EQ(link["tags"], Json::array({"a, b", "web", "print"}));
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
  EXPECT_EQ(browser.text("#edit") + browser.text("#restore") + browser.text("#erase") +
                browser.text("#save-svg"),
            "");
  look_at("erased");
}

TEST_F(Console, AnOpenPageFollowsTheClockAndOtherPeoplesChanges) {
  sign_in(service().admin_key());
  browser.click("#options summary");
  browser.type("[name=alias]", "launch");
  set_value("[name=starts_at]", "2090-01-02T03:04");
  browser.type("#url", "example.com/" + kEnter);
  browser.wait_for("#links", "scheduled");
  browser.click("#create .primary");  // as the second click of a double-click
  EXPECT_THAT(browser.text("#created"), HasSubstr("It is scheduled"));
  EXPECT_EQ(browser.text("#create-error"), "");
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

  // A dialog that is closed while it saves comes back with the cause of a failure.
  browser.click("#edit");
  browser.type("[name=title]", "Late");
  ASSERT_EQ(api().post("/api/links/launch/erase").status, 200);
  browser.run(
      "document.getElementById('confirm').click(); document.getElementById('cancel').click()");
  browser.wait_for("#dialog-error", "erased");
}

TEST_F(Console, AnAdoptedKeyFindsUnownedLinksAndEditsOnlyWhatItChanged) {
  const std::string key = "an+adopted/key+of+more+than+32+characters==";
  ASSERT_EQ(cli({"keys", "add", "ops", "--admin", "--key-file", "-"}, key).status, 0);
  ASSERT_EQ(
      cli({"import"}, "code,url\nhost,https://bücher.example/\npath,https://example.com/bücher\n")
          .status,
      0);
  const std::string id = service().api(service().add_key("ann")).get("/api/me").json()["id"];
  sign_in(key, "#/?q=bücher");
  browser.click("#everyones");
  wait_for_links(2);

  ASSERT_EQ(api().post("/api/domains", {{"base_url", "https://old.example"}}).status, 201);
  browser.click("#to-domains");
  browser.click("#table .danger");
  browser.click("#confirm");
  wait_until("its removal",
             [&] { return api().get("/api/domains").json()["domains"].size() == 1; });
  wait_until("the list", [&] { return !contains(browser.text("#view"), "old.example"); });

  browser.click("#to-keys");
  browser.click("tr:has(a + .badge) .danger");
  browser.wait_for("#dialog-about", "You are signed in with this key");
  browser.click("#cancel");
  browser.click("tr:has(a[href*='" + id + "']) button");
  ASSERT_EQ(api().patch("/api/keys/" + id, {{"scopes", {"read"}}}).status, 200);
  set_value("[name=expires_at]", "2090-01-02T03:04");
  browser.click("#confirm");
  browser.wait_for("#table", " read Until");
}

TEST_F(Console, AdminsManageDomainsAndKeysAndAKeyIsOfferedOnlyWhatItMayDo) {
  sign_in(service().admin_key(), "#/domains");
  browser.click("#actions button");
  browser.click("[name=ignore_case]");
  browser.type("[name=base_url]", "qr.example" + kEnter);
  browser.wait_for("#table", "https://qr.example Letter case is ignored");
  browser.click("#table li + li > .row > :nth-child(1)");
  browser.type("[name=owners]", "print, ads");
  look_at("edit-domain");
  browser.type("[name=not_found_url]", "example.com/lost" + kEnter);
  browser.wait_for("#table", "An unknown code leads to https://example.com/lost");
  const std::string long_name = std::string(60, 'a') + ".example";
  browser.click("#table li + li > .row > :nth-child(2)");
  browser.type("[name=base_url]", long_name + kEnter);
  browser.wait_for("#table", "Also at " + long_name);
  look_at("domains");
  browser.click("#table .grow .danger");
  browser.click("#confirm");
  wait_until("the alias to go", [&] { return !contains(browser.text("#table"), "Also at"); });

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
  EXPECT_EQ(focused(), "copy-key");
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
