#include <string>
#include <vector>

#include "tests/harness/browser.hpp"
#include "tests/harness/mock_server.hpp"
#include "tests/harness/stack.hpp"

namespace edgelink::test {
namespace {

using ::testing::IsEmpty;

class EdgePages : public StackTest {
 protected:
  std::string short_url(const std::string& code) { return edge().url() + "/" + code; }

  MockServer site{[](const Request&) {
    return Response{
        .status = 200, .headers = {{"Content-Type", "text/html"}}, .body = "<h1>Arrived</h1>"};
  }};
  Browser browser;
};

TEST_F(EdgePages, ThePreviewShowsTheDestinationAsTextAndVisitsNothing) {
  // Only a write that bypasses the service can store these characters.
  const std::string target = site.url("/page?a=1&lt;b#'\"><script>document.title=1</script>");
  postgres().insert_link("promo", target);
  browser.open(short_url("promo+"));
  EXPECT_EQ(browser.status(), 200);
  EXPECT_EQ(browser.text("code"), target);
  EXPECT_EQ(browser.run("return document.scripts.length"), 0);
  EXPECT_EQ(browser.run("return getComputedStyle(document.body).display"), "grid");
  EXPECT_THAT(browser.take_errors(), IsEmpty());
  EXPECT_THAT(site.requests(), IsEmpty());
  browser.screenshot("edge-preview");

  EXPECT_EQ(browser.run("const script = document.createElement('script');"
                        "script.text = 'window.ran = true';"
                        "document.body.append(script);"
                        "return 'ran' in window"),
            false);

  browser.click("a");
  browser.wait_for("h1", "Arrived");
  EXPECT_EQ(site.requests().at(0).path, "/page?a=1&lt;b");
  EXPECT_EQ(site.requests().at(0).header("Referer"), "");
}

TEST_F(EdgePages, APhoneShowsContinueUnderALongDestination) {
  postgres().insert_link("long", "https://example.com/" + std::string(1200, 'x'));
  browser.emulate(360, 640, "light");
  browser.open(short_url("long+"));
  EXPECT_LE(browser.run("return document.querySelector('a').getBoundingClientRect().bottom"), 640);
  browser.screenshot("edge-preview-phone");
}

TEST_F(EdgePages, ABrowserThatHasFollowedALinkGetsThe410AfterADisable) {
  // Browsers keep a permanent redirect for ever unless they are told not to.
  for (const int status : {302, 301, 308}) {
    SCOPED_TRACE(status);
    const std::string code = api().create(site.url("/page"), {{"status", status}});
    browser.open(short_url(code));
    EXPECT_EQ(browser.url(), site.url("/page"));

    ASSERT_EQ(api().del("/api/links/" + code).status, 204);
    ASSERT_TRUE(eventually([&] { return edge().get("/" + code).status == 410; }));
    for (const char* suffix : {"+", ""}) {
      browser.open(short_url(code + suffix));
      EXPECT_EQ(browser.status(), 410);
      EXPECT_EQ(browser.text("h1"), "This link is gone");
    }
  }
  browser.screenshot("edge-gone");
}

// Chromium only parses these.
TEST_F(EdgePages, AStoredTargetIsWhatTheBrowserMakesOfTheOriginal) {
  std::vector<std::string> typed = {"HTTP://FAẞ.Example:80",
                                    "https://ｂücher。example/a/%2E./é?ü#ö", "http://0xC0.0.0x201/",
                                    "http://[2001:0DB8:0:0::0:1]:81"};
  std::string every_byte;
  for (char byte = 1; byte < 0x7F; ++byte) {
    if (byte != '\\' && byte != '#' && byte != '?') every_byte += byte;
  }
  typed.push_back("https://example.com/" + every_byte + "?\\?" + every_byte + "#\\#" + every_byte);
  const auto parsed = [&](const Json& url) {
    return browser.run("return new URL(" + url.dump() + ").href");
  };
  for (const std::string& url : typed) {
    EXPECT_EQ(parsed(edge().get("/" + api().create(url)).location()), parsed(url));
  }
}

}  // namespace
}  // namespace edgelink::test
