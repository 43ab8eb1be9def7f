#include "tests/system/links/links_test.hpp"

namespace edgelink::test {
namespace {

class ListLinks : public LinksTest {
 protected:
  // The codes on all pages, with a space between them.
  std::string listed(const std::string& query, int limit = 2) {
    std::string codes;
    pages = 0;
    for (Json cursor = ""; !cursor.is_null(); ++pages) {
      const Response response = api().get("/api/links?limit=" + std::to_string(limit) + "&" +
                                          query + "&cursor=" + cursor.get<std::string>());
      const Json page = response.json();
      if (response.status != 200 || pages > 100) return response.body;
      EXPECT_LE(page["links"].size(), limit);
      for (const Json& link : page["links"]) {
        codes += (codes.empty() ? "" : " ") + link["code"].get<std::string>();
      }
      cursor = page["next_cursor"];
    }
    return codes;
  }

  int pages = 0;
};

TEST_F(ListLinks, FiltersAndPages) {
  postgres().sql(R"(
    INSERT INTO links (code, owner, url, created_at, expires_at, disabled_at, title, tags, domain) VALUES
    ('a', 'admin', 'https://one.example/',      '2020-01-01Z', NULL, NULL, 'Summer SALE', '{autumn-fair,y}', ''),
    ('b', 'admin', 'http://one.example.:81/x',  '2020-01-02Z', NULL, now(), NULL, NULL, ''),
    ('c', 'admin', 'https://xn--bcher-kva.example/',  '2020-01-02Z', now(), NULL, NULL, '{y}', ''),
    ('c', 'admin', 'https://[::1]:8/sale',      '2020-01-02Z', '2999-01-01Z', NULL, NULL, NULL, 'go.example'),
    ('d', 'admin', NULL,                        '2020-01-03Z', '2021-01-01Z', NULL, NULL, NULL, ''),
    ('e', 'admin', 'https://two.example/100%',  '2020-01-04Z', now(), now(), NULL, NULL, ''),
    ('f', 'admin', 'https://two.example/one.example/B%C3%9CCHER_x%20y', '2020-01-05Z', now(), NULL, NULL, NULL, ''),
    ('g', 'ads',   'https://one.example/',      '2019-01-01Z', NULL, now(), NULL, NULL, ''))");
  EXPECT_EQ(listed("owner=admin"), "f e d c c b a");
  EXPECT_EQ(listed("owner=*", 1), "g f e d c c b a");
  EXPECT_EQ(pages, 8);
  EXPECT_EQ(listed("owner=ads"), "g");
  EXPECT_EQ(listed("state=active"), "c a");
  EXPECT_EQ(listed("state=disabled"), "e b");
  EXPECT_EQ(listed("state=expired"), "f d c");
  EXPECT_EQ(listed("state=disabled&owner=*"), "g e b");
  EXPECT_EQ(listed("host=ONE.example"), "b a");
  EXPECT_EQ(listed("host=one.example&owner=*"), "g b a");
  EXPECT_EQ(listed("host=%5B::1%5D"), "c");
  EXPECT_EQ(listed("host=two.example&state=expired"), "f");
  EXPECT_EQ(listed("host=two.example&state=disabled"), "e");
  EXPECT_EQ(listed("created_after=2020-01-02T00:00:00Z&created_before=2020-01-04T00:00:00Z"),
            "d c c b");
  EXPECT_EQ(listed("created_before=2020-01-02T00:00:00Z&owner=*"), "g a");
  EXPECT_EQ(listed("domain=go.example"), "c");
  EXPECT_EQ(listed("domain=s.example"), "f e d c b a");
  EXPECT_EQ(listed("tag=y", 1), "c a");
  EXPECT_EQ(listed("q=sAle"), "c a");
  EXPECT_EQ(listed("q=Autumn"), "a");
  EXPECT_EQ(listed("q=b%C3%BCcher"), "f c");
  EXPECT_EQ(listed("q=x%20y"), "f");
  EXPECT_EQ(listed("q=_"), "f");
  EXPECT_EQ(listed("q=%5C"), "");
  EXPECT_EQ(listed("q=100%25"), "e");
  EXPECT_EQ(listed("q=%27%3B--%7B%7D"), "");

  for (const std::string bad : {"state=live", "limit=0", "limit=1001", "cursor=junk", "host=a/b",
                                "created_after=2020-01-01", "page=2"}) {
    EXPECT_TRUE(is_refusal(api().get("/api/links?" + bad), 400, bad.substr(0, bad.find('='))));
  }

  const std::string good = api().get("/api/links?limit=1").json()["next_cursor"];
  for (const std::string& bad : {"2" + good.substr(1), good + "0", good + "00", good + "ff",
                                 good + "-1", good.substr(0, 21), std::string("100780000")}) {
    EXPECT_TRUE(is_refusal(api().get("/api/links?cursor=" + bad), 400, "cursor")) << bad;
  }

  // New links do not shift the pages that follow.
  const std::string cursor = api().get("/api/links?limit=1").json()["next_cursor"];
  api().create(kTarget);
  EXPECT_EQ(api().get("/api/links?limit=1&cursor=" + cursor).json()["links"][0]["code"], "e");
  const Response earlier =
      api().get("/api/links?created_before=2020-01-02T00:00:00Z&cursor=" + cursor);
  EXPECT_EQ(earlier.json()["links"][0]["code"], "a");
}

TEST_F(ListLinks, APageExaminesABoundedNumberOfLinks) {
  postgres().sql(R"(
    INSERT INTO links (code, owner, url, title)
    SELECT lpad(n::text, 5, '0'), 'admin', 'https://example.com/',
           CASE WHEN n IN (1, 50, 51) THEN 'rare' END
    FROM generate_series(1, 10050) AS n)");
  EXPECT_EQ(listed("q=rare", 50), "00051 00050 00001");
  EXPECT_EQ(pages, 2);
  EXPECT_EQ(listed("q=rare", 1), "00051 00050 00001");
  EXPECT_EQ(listed("q=none"), "");
  EXPECT_EQ(pages, 2);
  EXPECT_EQ(listed("host=none.example"), "");
  EXPECT_EQ(pages, 1);
  EXPECT_EQ(lines_of(cli({"list", "--search", "rare"}).out).size(), 4U);
}

}  // namespace
}  // namespace edgelink::test
