#include "common/purge_tag.hpp"
#include "common/text.hpp"
#include "tests/harness/edge_stack.hpp"

namespace edgelink::test {
namespace {

using testing::HasSubstr;
using testing::MatchesRegex;
using testing::Not;
using Answers = EdgeTest;

TEST_F(Answers, FollowTheTableForEveryMethodAndProtocol) {
  edge_options.tls = true;
  add_link("live");
  add_link("disabled");
  postgres().disable_link("disabled");
  postgres().insert_link({.code = "expired", .url = target_of("expired"), .expires_at_ms = 1});
  postgres().insert_link({.code = "counted", .url = target_of("counted"), .cdn_ttl = 0});
  postgres().sql("INSERT INTO links (code, expires_at) VALUES ('cleaned', now())");
  const struct {
    std::string code;
    int status;
    std::string cache_control;
  } table[] = {
      {"live", 302, "public, max-age=0, s-maxage=60"},
      {"counted", 302, "private, max-age=0"},
      {"unknown", 404, "public, max-age=0, s-maxage=10"},
      {"disabled", 410, "public, max-age=0, s-maxage=60"},
      {"expired", 410, "public, max-age=0, s-maxage=60"},
      {"cleaned", 410, "public, max-age=0, s-maxage=60"},
  };
  const std::pair<std::string, bool> ways[] = {
      {edge().url(), false}, {edge().tls_url(), false}, {edge().tls_url(), true}};
  for (const auto& [origin, http2] : ways) {
    for (const std::string method : {"GET", "HEAD"}) {
      for (const auto& row : table) {
        const Response answer =
            fetch(origin, {.method = method, .path = "/" + row.code, .http2 = http2});
        SCOPED_TRACE(testing::Message() << method << ' ' << origin << ' ' << answer);
        EXPECT_EQ(answer.status, row.status);
        EXPECT_EQ(answer.http2, http2);
        EXPECT_EQ(answer.header("Cache-Control"), row.cache_control);
        EXPECT_EQ(answer.location(), row.status == 302 ? target_of(row.code) : "");
        EXPECT_EQ(answer.body.empty(), row.status == 302 || method == "HEAD");
      }
    }
  }
}

TEST_F(Answers, RefuseOtherMethodsAndKeepTheConnectionUsable) {
  add_link("live");
  Socket client(edge().port());
  client.send("POST /live HTTP/1.1\r\nHost: s\r\nContent-Length: 5\r\n\r\nhello");
  client.send("GET /live HTTP/1.1\r\nHost: s\r\nContent-Length: 3\r\n\r\nabc");
  client.send("GET /nothing HTTP/1.1\r\nHost: s\r\nConnection: close\r\n\r\n");
  EXPECT_THAT(client.read_to_end(),
              MatchesRegex("HTTP/1.1 405.*Allow: GET, HEAD.*HTTP/1.1 302.*HTTP/1.1 404.*"));
}

TEST_F(Answers, ArriveWholeWhenTheSocketIsFull) {
  const std::string target = "https://example.com/" + std::string(7900, 'x');
  const std::uint16_t port = free_port();
  edge_options.server = "listen 127.0.0.1:" + std::to_string(port) + " sndbuf=4k;";
  postgres().insert_link("long", target);
  ASSERT_EQ(edge().get("/long").status, 302);
  std::string requests;
  for (int i = 0; i < 299; ++i) {
    requests += "GET /long HTTP/1.1\r\nHost: s\r\n\r\n";
  }
  Socket client(port);
  client.send(requests + "GET /long HTTP/1.0\r\n\r\n");
  EXPECT_EQ(count_of(client.read_to_end(), "Location: " + target + "\r\n"), 300);
}

// The edge answers hits at the end of the loop's turn, by when their streams may have gone.
TEST_F(Answers, ReachEachStreamThatArrivesWithOthersAndIsNotReset) {
  using namespace std::string_literals;
  const std::uint16_t port = free_port();
  edge_options.server = "listen 127.0.0.1:" + std::to_string(port) + " http2;";
  add_link("live");
  ASSERT_THAT(edge().get("/live"), Redirects("live"));
  // An HTTP/2 frame's type and flags. A request, like a redirect, ends with its headers.
  const std::string headers = "\1\5", reset = "\3\0"s, settings = "\4\0"s;
  const auto head = [](const std::string& type, char stream) { return type + "\0\0\0"s + stream; };
  const auto frame = [&](const std::string& type, char stream, const std::string& payload) {
    return "\0\0"s + static_cast<char>(payload.size()) + head(type, stream) + payload;
  };
  std::string frames = "PRI * HTTP/2.0\r\n\r\nSM\r\n\r\n" + frame(settings, 0, "");
  for (char stream = 1; stream <= 101; stream += 2) {
    frames += frame(headers, stream, "\x82\x86\4\5/live\1\1s");  // GET http://s/live
    if (stream % 3 == 0) frames += frame(reset, stream, "\0\0\0\x08"s);
  }
  Socket client(port);
  client.send(frames);
  const std::string replies = client.read_until(head(headers, 101));
  for (char stream = 1; stream <= 101; stream += 2) {
    if (stream % 3 != 0) {
      EXPECT_EQ(count_of(replies, head(headers, stream)), 1) << int{stream};
    }
  }
  client.send(frame(headers, 103, "\x82\x86\4\5/live\1\1s"));
  client.reset();
  EXPECT_THAT(edge().get("/live"), RedirectsFrom("shm", "live"));
}

TEST_F(Answers, IgnoreWhatPastingAdds) {
  add_link("promo");
  ASSERT_THAT(edge().get("/promo"), RedirectsFrom("primary", "promo"));
  for (const char* path : {"/promo/",
                           "/promo.",
                           "/promo,",
                           "/promo).",
                           "/promo!",
                           "/promo;:",
                           "/promo?fbclid=XYZ",
                           "/promo/?utm_source=a",
                           "/pr%6Fmo",
                           "/promo&fbclid=X",
                           "/promo&amp;utm_source=a",
                           "/promo%3Ffbclid=X",
                           "/promo%20",
                           "/promo%09",
                           "/promo%0D%0A",
                           "/promo%22",
                           "/promo'",
                           "/promo%5D",
                           "/promo%3E",
                           "/promo%7D",
                           "/promo**",
                           "/promo%7C",
                           "/promo%60",
                           "/promo%22%3E).%20"}) {
    const Response answer = edge().get(path);
    EXPECT_THAT(answer, RedirectsFrom("shm", "promo")) << path;
    EXPECT_EQ(answer.header("Cache-Tag"), purge_tag_text({.code = "promo"})) << path;
  }
  EXPECT_EQ(edge().metric("edgelink_lookups_total"), 1);
  EXPECT_EQ(edge().get("/Promo").status, 404);
}

TEST_F(Answers, TrimWhatACodeMayEndInOnlyAfterAMiss) {
  add_link("promo");
  const std::string endings[] = {"\u200B", "\u00A0", "\u200E", "\u2060", "\uFEFF",      "…",
                                 "”",      "。",     "，",     "）",     "）。\u200B.", "&nbsp;"};
  for (const std::string& ending : endings) {
    const Response answer = edge().get("/promo" + percent_encoded(ending));
    EXPECT_THAT(answer, Redirects("promo")) << ending;
    EXPECT_THAT(answer.header("Cache-Tag"), testing::StartsWith(purge_tag_text({.code = "promo"})))
        << ending;
  }
  EXPECT_EQ(edge().metric("edgelink_lookups_total"), std::size(endings) + 1);
  EXPECT_EQ(edge().get("/promo+" + percent_encoded("。")).status, 200);
  EXPECT_EQ(edge().get("/other" + percent_encoded("。")).status, 404);

  for (const std::string code : {"promo」", "promo&a", "tom's", "a+b"}) {
    postgres().insert_link(code, target_of("exact"));
    EXPECT_THAT(edge().get("/" + percent_encoded(code, "&'+")), Redirects("exact")) << code;
    EXPECT_THAT(edge().get("/" + percent_encoded(code) + "&fbclid=X"), Redirects("exact")) << code;
  }
  EXPECT_THAT(edge().get("/promo&a%E2%80%8B"), Redirects("exact"));
  const double lookups = edge().metric("edgelink_lookups_total");
  EXPECT_EQ(edge().get("/promo&b%E2%80%8B").status, 404);
  EXPECT_EQ(edge().metric("edgelink_lookups_total"), lookups + 2);
}

TEST_F(Answers, AreReadyOnceTheZoneIsAndThroughAnOutage) {
  edge_options.server = "location = /readyz { edgelink_ready; }";
  postgres().stop();
  EXPECT_EQ(edge().get("/readyz").status, 503);
  postgres().start();
  ASSERT_TRUE(comes_to_answer(edge(), "readyz", 200));
  postgres().stop();
  redis().stop();
  ASSERT_THAT(edge().get("/cold"), IsOutage());
  ASSERT_TRUE(edge().reload());
  EXPECT_EQ(edge().get("/readyz").status, 200);
}

TEST_F(Answers, KeepPathsThatAreNoCodeFromTheBackends) {
  for (const std::string& path :
       {std::string("/"), std::string("/two%20words"), std::string("/a%0d%0aX:%20y"),
        std::string("/%ff%fe"), std::string("/a%22b"), std::string("/+"),
        "/" + std::string(129, 'a')}) {
    const Response answer = edge().get(path);
    EXPECT_EQ(answer.status, 404) << path;
    EXPECT_EQ(answer.source(), "none") << path;
  }
  EXPECT_EQ(edge().metric("edgelink_lookups_total"), 0);
}

TEST_F(Answers, ServeTheWideCodesOfImportedLinks) {
  for (const char* code : {"a/b.c", "007", "NULL", "café🙂"}) {
    postgres().insert_link(code, target_of("wide"));
  }
  for (const char* path : {"/a/b.c", "/a%2Fb.c", "/007", "/NULL", "/caf%C3%A9%F0%9F%99%82"}) {
    EXPECT_THAT(edge().get(path), Redirects("wide")) << path;
  }
}

TEST_F(Answers, ExpireOnHitsAndCapEveryLifetime) {
  edge_options.location = "edgelink_max_age 1h; edgelink_s_maxage 1d; edgelink_stale_if_error 1d;";
  postgres().insert_link(
      {.code = "later", .url = target_of("later"), .expires_at_ms = unix_ms_now() + 900'000});
  const Response later = edge().get("/later");
  EXPECT_THAT(later.header("Cache-Control"), MatchesRegex("public, max-age=8.., s-maxage=8.."));
  EXPECT_FALSE(later.has_header("CDN-Cache-Control"));

  const std::int64_t expiry = unix_ms_now() + 700;
  postgres().insert_link({.code = "soon", .url = target_of("soon"), .expires_at_ms = expiry});
  await_log(edge());
  ASSERT_TRUE(eventually([&] {
    const std::int64_t before = unix_ms_now();
    const Response answer = edge().get("/soon");
    EXPECT_TRUE(answer.status == 302 ? before < expiry : unix_ms_now() >= expiry) << answer;
    return answer.status == 410;
  }));
  EXPECT_EQ(edge().get("/soon").source(), "shm");
}

TEST_F(Answers, LetALinkChooseItsStatusAndCdnLifetime) {
  edge_options.location = "edgelink_max_age 30;";
  postgres().insert_link({.code = "own", .url = target_of("own"), .status = 308, .cdn_ttl = 86400});
  postgres().insert_link({.code = "each", .url = target_of("each"), .status = 301, .cdn_ttl = 0});
  EXPECT_EQ(edge().get("/own").status, 308);
  EXPECT_EQ(edge().get("/own").header("Cache-Control"), "public, max-age=30, s-maxage=86400");
  EXPECT_EQ(edge().get("/each").status, 301);
  EXPECT_EQ(edge().get("/each").header("Cache-Control"), "private, max-age=0");
}

TEST_F(Answers, ForwardTheQueryOnlyWhereAskedAndLeaveTheTargetIntact) {
  const struct {
    std::string target, query, location;
  } cases[] = {
      {"https://example.com/", "a=1", "https://example.com/?a=1"},
      {"https://example.com/p?x=%2F+y#top", "a=1&b", "https://example.com/p?x=%2F+y&a=1&b#top"},
      {"https://example.com/#a?b", "c=%0d%0a", "https://example.com/?c=%0d%0a#a?b"},
      {"https://example.com/?", "@other.example/\\", "https://example.com/?@other.example/%5C"},
      {"https://example.com/", "q=\"<\xC3\xA9>", "https://example.com/?q=%22%3C%C3%A9%3E"},
      {"https://example.com/", std::string(7990, 'q'), "https://example.com/"},
  };
  int number = 0;
  for (const auto& [target, query, location] : cases) {
    const std::string code = "f" + std::to_string(++number);
    postgres().insert_link({.code = code, .url = target, .forward_query = true});
    const Response answer = edge().get(std::string("/").append(code).append("?").append(query));
    EXPECT_EQ(answer.location(), location);
    EXPECT_EQ(answer.header("Cache-Control"), "private, max-age=0");
    EXPECT_EQ(edge().get("/" + code).location(), target);
  }
}

TEST_F(Answers, PreviewTheDestinationAsText) {
  edge_options.server = "location /bare/ { edgelink; edgelink_preview off; }";
  postgres().insert_link("look", "https://example.com/?a=\"><script>x()</script>&b='");
  const Response page = edge().get("/look+");
  EXPECT_EQ(page.status, 200);
  EXPECT_THAT(page.body, HasSubstr("a=&quot;&gt;&lt;script&gt;x()&lt;/script&gt;&amp;b=&#39;"));
  EXPECT_THAT(page.body, Not(HasSubstr("<script")));
  EXPECT_THAT(page.header("Content-Security-Policy"), HasSubstr("default-src 'none'"));
  EXPECT_EQ(page.header("Cache-Tag"), purge_tag_text({.code = "look"}));
  EXPECT_EQ(edge().get("/bare/look+").status, 404);

  postgres().disable_link("look");
  ASSERT_TRUE(comes_to_answer(edge(), "look+", 410));
  EXPECT_THAT(edge().get("/look+").body, Not(HasSubstr("example.com")));
}

TEST_F(Answers, DrawTheirPagesInTheConsolesColours) {
  const std::string console = read_file(source_path("create-service/console/base.css"));
  const std::string page = edge().get("/unknown").body;
  int colours = 0;
  for (std::size_t at = page.find(":#"); at != page.npos; at = page.find(":#", at + 1), ++colours) {
    const std::size_t name = page.find_last_of("{;", at) + 1;
    const std::string value = page.substr(at + 1, page.find_first_of(";}", at) - at - 1);
    EXPECT_THAT(console, HasSubstr(page.substr(name, at - name) + ": " + value + ';'));
  }
  EXPECT_GT(colours, 0);
}

TEST_F(Answers, NeverSendATargetThatCouldSplitTheResponse) {
  postgres().insert_link("split", "https://example.com/\r\nSet-Cookie: a=b");
  postgres().insert_link("script", "javascript:alert(1)");
  EXPECT_THAT(edge().get("/split"), IsOutage());
  EXPECT_THAT(edge().get("/script"), IsOutage());
}

}  // namespace
}  // namespace edgelink::test
