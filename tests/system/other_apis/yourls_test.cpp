#include "tests/system/other_apis/other_apis_test.hpp"

namespace edgelink::test {
namespace {

using ::testing::HasSubstr;
using Yourls = OtherApis;

TEST_F(Yourls, ShortensAUrlOnce) {
  const std::string shorten = "action=shorturl&url=https://example.com/a";
  const Response made = yourls(shorten + "&keyword=promo&title=A+page");
  ASSERT_EQ(made.status, 200) << made;
  EXPECT_EQ(made.json()["status"], "success");
  EXPECT_EQ(made.json()["shorturl"], "https://s.example/promo");
  EXPECT_EQ(made.json()["url"]["title"], "A page");
  EXPECT_EQ(edge().get("/promo").location(), "https://example.com/a");

  postgres().sql(
      "INSERT INTO click_totals (domain, code, owner, clicks) VALUES ('', 'promo', 'ann', 4)");
  for (const std::string keyword : {"", "&keyword=promo", "&keyword=other"}) {
    const Response again = yourls(shorten + keyword);
    EXPECT_EQ(again.status, 400);
    EXPECT_EQ(again.json()["code"], "error:url") << again;
    EXPECT_EQ(again.json()["shorturl"], "https://s.example/promo");
    EXPECT_EQ(again.json()["url"]["clicks"], 4);
  }
  EXPECT_EQ(yourls(shorten, "simple").body, "https://s.example/promo");

  for (const auto& [query, code] :
       Headers{{"url=https://example.com/b&keyword=promo", "error:keyword"},
               {"url=https://example.com/b&keyword=api", "error:keyword"},
               {"url=https://s.example/promo", "error:noloop"},
               {"url=", "error:nourl"}}) {
    const Response refused = yourls("action=shorturl&" + query);
    EXPECT_EQ(refused.status, 400);
    EXPECT_EQ(refused.json()["code"], code) << refused;
  }
  EXPECT_EQ(postgres().number("SELECT count(*) FROM links"), 1);
}

TEST_F(Yourls, GivesBackOnlyAPlainLinkAndToAKeyWithoutReadOnlyItsShortUrl) {
  const std::string url = "https://example.com/a";
  const ApiClient ann = service().api(current_key());
  ann.create(url, {{"expires_at", "2090-01-01T00:00:00Z"}});
  ann.create(url, {{"starts_at", "2090-01-01T00:00:00Z"}});
  ann.create(url,
             Json::parse(R"({"rules": [{"when": {"percent": 5}, "url": "https://b.example"}]})"));
  ASSERT_EQ(yourls("action=shorturl&keyword=plain&title=Secret&url=" + url).status, 200);
  postgres().sql(
      "INSERT INTO click_totals (domain, code, owner, clicks) VALUES ('', 'plain', 'ann', 4)");
  EXPECT_EQ(yourls("action=shorturl&url=" + url, "simple").body, "https://s.example/plain");

  key = service().add_key("ann", {"--scope", "create"});
  const Json again = yourls("action=shorturl&url=" + url).json();
  EXPECT_EQ(again["shorturl"], "https://s.example/plain");
  EXPECT_EQ(again["title"], "");
  EXPECT_EQ(again["url"]["clicks"], 0);
  const Json found =
      shlink("POST", "/short-urls", {{"longUrl", url}, {"findIfExists", true}}).json();
  EXPECT_EQ(found["shortCode"], "plain");
  EXPECT_EQ(found["title"], nullptr);
  EXPECT_EQ(found["visitsCount"], 0);

  service().options().environment["EDGELINK_YOURLS_UNIQUE_URLS"] = "false";
  service().restart();
  for (const std::string keyword : {"", "&keyword=second"}) {
    EXPECT_EQ(yourls(("action=shorturl&url=" + url).append(keyword)).json()["status"], "success");
  }
}

TEST_F(Yourls, TakesBothKindsOfFormOnTheDomainThatItIsCalledOn) {
  const Response made =
      fetch(service().url(),
            {.method = "POST",
             .path = "/yourls-api.php?format=json",
             .headers = {{"Host", "go.example"}, {"Content-Type", kFormType}},
             .body = "action=shorturl&format=simple&keyword=k&signature=" + current_key() +
                     "&url=https://example.com/&title=%3Cb%3E%26"});
  EXPECT_EQ(made.body, "https://go.example/k");

  std::string body;
  for (const auto& [name, value] :
       Headers{{"signature", key}, {"action", "expand"}, {"shorturl", "http://go.example/k"}}) {
    body.append("--b\r\nContent-Disposition: form-data; name=\"").append(name);
    body.append("\"\r\n\r\n").append(value).append("\r\n");
  }
  EXPECT_EQ(
      fetch(service().url(), {.method = "POST",
                              .path = "/yourls-api.php",
                              .headers = {{"Content-Type", "multipart/form-data; boundary=b"}},
                              .body = body + "--b--\r\n"})
          .body,
      "<?xml version=\"1.0\" encoding=\"UTF-8\"?>\n<root><keyword>k</keyword>"
      "<shorturl>https://go.example/k</shorturl><longurl>https://example.com/</longurl>"
      "<title>&lt;b&gt;&amp;</title><message>success</message><statusCode>200</statusCode>"
      "</root>\n");
}

TEST_F(Yourls, ReadsLinksAndTheirClicks) {
  add_clicked_links(3);
  EXPECT_EQ(yourls("action=expand&shorturl=c2", "simple").body, "https://example.com/2");
  EXPECT_EQ(yourls("action=url-stats&shorturl=https://s.example/c2").json()["link"],
            Json({{"shorturl", "https://s.example/c2"},
                  {"url", "https://example.com/2"},
                  {"title", ""},
                  {"timestamp", "2020-01-03 00:00:00"},
                  {"ip", ""},
                  {"clicks", 2}}));
  const Json totals{{"total_links", 3}, {"total_clicks", 6}};
  EXPECT_EQ(yourls("action=db-stats").json()["db-stats"], totals);
  EXPECT_EQ(yourls("action=stats").json(),
            Json({{"stats", totals}, {"statusCode", "200"}, {"message", "success"}}));
  for (const auto& [query, clicks] :
       Headers{{"", "3"}, {"&filter=bottom", "1"}, {"&filter=last&start=1", "2"}}) {
    EXPECT_EQ(yourls("action=stats&limit=1" + query).json()["links"]["link_1"]["clicks"].dump(),
              clicks);
  }
  EXPECT_EQ(yourls("action=stats&limit=9&filter=rand").json()["links"].size(), 3U);
  EXPECT_EQ(yourls("action=version&db=1").json().size(), 2U);

  api().del("/api/links/c1");
  EXPECT_EQ(yourls("action=expand&shorturl=c1").json()["errorCode"], "404");
  EXPECT_EQ(yourls("action=url-stats&shorturl=none").status, 404);
}

TEST_F(Yourls, SaysWhatItDoesNotSupport) {
  EXPECT_EQ(yourls("action=delete").status, 400);
  EXPECT_THAT(yourls("action=version&callback=f", "jsonp").body,
              HasSubstr("jsonp is not supported"));
  const Response timed = yourls("action=version&timestamp=1");
  EXPECT_EQ(timed.status, 403);
  EXPECT_THAT(timed.body, HasSubstr("does not support timestamp"));
  key = "wrong";
  EXPECT_EQ(yourls("action=version", "simple").body, "Please log in");
}

}  // namespace
}  // namespace edgelink::test
