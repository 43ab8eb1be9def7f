#include <string>
#include <vector>

#include "tests/harness/mock_server.hpp"
#include "tests/system/console/console_fixture.hpp"

namespace edgelink::test {
namespace {

using ::testing::Each;
using ::testing::HasSubstr;
using ::testing::IsEmpty;
using ::testing::Not;

constexpr const char* kMarkup = "<img src=x onerror=alert(1)>";

// Whether each module's centre has the colour that the short link's QR code gives it.
constexpr const char* kQrCodeIsRight = R"(
    const code = qrcode(0, 'M');
    code.addData('https://go.example/spring');
    code.make();
    const size = code.getModuleCount();
    const canvas = document.getElementById('qr');
    const step = canvas.width / (size + 8);
    const {data} = canvas.getContext('2d').getImageData(0, 0, canvas.width, canvas.height);
    const indexes = [...Array(size).keys()];
    return indexes.every((y) => indexes.every((x) =>
        (data[4 * step * ((y + 4.5) * canvas.width + x + 4.5)] === 0) === code.isDark(y, x))))";

// Whether the path in `svg` covers those modules and no others, inside the same margin.
constexpr const char* kSvgIsTheQrCode = R"js(
    const code = qrcode(0, 'M');
    code.addData('https://go.example/spring');
    code.make();
    const size = code.getModuleCount();
    const path = new Path2D(/ d="([^"]*)"/.exec(svg)[1]);
    const pen = document.createElement('canvas').getContext('2d');
    const indexes = [...Array(size).keys()];
    return svg.includes(`viewBox="0 0 ${size + 8} ${size + 8}"`) && indexes.every((y) =>
        indexes.every((x) => pen.isPointInPath(path, x + 4.5, y + 4.5) === code.isDark(y, x))))js";

// Whether any pixel has the light theme's colour for clicks.
constexpr const char* kChartIsDrawn = R"(
    const canvas = document.getElementById('chart');
    const {data} = canvas.getContext('2d').getImageData(0, 0, canvas.width, canvas.height);
    return new Uint32Array(data.buffer).includes(0xFF6E760F))";

TEST_F(Console, AKeyboardAloneSignsInCreatesAndCopies) {
  service_options.settings = "domains = ['https://go.example']";
  const std::string key = service().add_key("ads");
  browser.open(service().url());
  browser.devtools("Browser.grantPermissions",
                   {{"permissions", {"clipboardReadWrite", "clipboardSanitizedWrite"}}});
  browser.type("#key", "wrong é" + kEnter);
  browser.wait_for("#sign-in-error", "unknown");
  look_at("sign-in");
  browser.type("#key", key + kEnter);
  browser.wait_for("#found", "No links");
  EXPECT_EQ(browser.text("#menu"), "Links Clicks");

  browser.press("example.com/spring sale");
  for (const std::string& keys : {kTab, kTab, kEnter, kTab, {"go"}, kTab, {"admin"}, kEnter}) {
    browser.press(keys);
  }
  browser.wait_for("#create-error", "is reserved");
  look_at("options");
  browser.type("input[aria-invalid]:focus", "spring" + kEnter);
  browser.wait_for("#links", "go.example/spring");
  EXPECT_EQ(postgres().sql("SELECT domain, code, url, owner FROM links"),
            (Rows{{"go.example", "spring", "https://example.com/spring%20sale", "ads"}}));
  EXPECT_EQ(browser.run(kQrCodeIsRight), true);
  look_at("created");

  expect_notice("Link copied", [&] { browser.press(kEnter); });
  EXPECT_EQ(browser.run("return navigator.clipboard.readText()"), "https://go.example/spring");
  browser.press(kTab);
  expect_notice("QR code copied", [&] { browser.press(kEnter); });
  EXPECT_EQ(browser.run("return navigator.clipboard.read().then((items) => items[0].types[0])"),
            "image/png");
  EXPECT_TRUE(download("#save-qr", "spring.png").starts_with("\x89PNG"));
  EXPECT_EQ(browser.run("const svg = " + Json(download("#save-svg", "spring.svg")).dump() + ";" +
                        kSvgIsTheQrCode),
            true);

  EXPECT_THAT(browser.take_errors(), Each(HasSubstr("the server responded with a status of 40")));
  browser.click("#sign-out");
  EXPECT_EQ(browser.run("return sessionStorage.length + localStorage.length"), 0);
  EXPECT_EQ(focused(), "key");
}

TEST_F(Console, FindsLinksAndShowsTheirTextAsText) {
  service().admin_key();
  postgres().sql(
      "INSERT INTO links (code, url, owner, title, created_at) "
      "SELECT 'report-' || i, 'https://example.com/reports/' || i, 'admin', 'Weekly report ' || i, "
      "now() - i * interval '1 day' FROM generate_series(1, 30) AS i");
  postgres().disable_link("report-3");
  postgres().insert_link({.code = "2030/café",
                          .url = "https://example.org/" + std::string(300, 'x'),
                          .owner = "blog"});
  postgres().sql("UPDATE links SET title = $1 WHERE owner = 'blog'", {kMarkup});
  sign_in(service().admin_key());
  wait_for_links(25);
  browser.click("#more");
  wait_for_links(30);
  EXPECT_EQ(browser.text("#more"), "");
  browser.click("#state [value=disabled]");
  wait_for_links(1);
  browser.click("#state [value='']");
  browser.type("#q", "REPORT 3" + kEnter);
  wait_for_links(2);
  look_at("find");

  browser.type("#q", "https://s.example/2030/caf%C3%A9.?utm_source=mail" + kEnter);
  browser.wait_for("#links", std::string("blog ") + kMarkup);
  browser.click("#links a");
  browser.wait_for("#title", kMarkup);
  EXPECT_EQ(browser.text("#short-url"), "s.example/2030/café");
  look_at("long-text");
  browser.run("history.back()");
  browser.wait_for("#links", "blog");
  EXPECT_THAT(browser.take_errors(), Each(HasSubstr("status of 404")));

  browser.open(service().url() + "/#/link?code=absent");
  browser.wait_for("#failure", "no link with this code");
  postgres().sql("UPDATE api_keys SET revoked_at = now()");
  ASSERT_TRUE(eventually([&] { return api().get("/api/me").status == 401; }));
  browser.click("#retry");
  browser.wait_for("#sign-in-error", "revoked");
}

TEST_F(Console, ChartsClicksAndFollowsATakedownThroughEachEdgeAndCdn) {
  MockServer cdn([](const Request&) { return Response{.status = 503}; });
  service_options.settings = "[purge]\nwebhook = '" + cdn.url("/purge") +
                             "'\nwebhook_secret = 'secret'\nrepeat_delay = '100ms'";
  edge_options.http = "edgelink_name lisbon; edgelink_country_header X-Country;";
  Edge second(connected(EdgeOptions{.http = "edgelink_name oslo; edgelink_preload on;"}));
  const std::string code =
      api().create("https://example.com/spring", {{"title", "Spring sale"}, {"tags", {"print"}}});
  add_clicks("SELECT '" + code +
             "', now() - i * interval '1 day', 10 + i % 5 * 10 FROM generate_series(2, 21) AS i");
  for (int i = 0; i < 40; ++i) {
    edge().get("/" + code, {{"User-Agent", "Mozilla/5.0 (X11; Linux x86_64) Firefox/140.0"},
                            {"Referer", "https://news.example/"},
                            {"X-Country", "PT"}});
  }
  ASSERT_TRUE(eventually(
      [&] { return api().get("/api/links/" + code + "/stats").json()["clicks"] == 640; }));

  sign_in(service().admin_key(), "#/link?code=" + code);
  browser.wait_for("#totals", "In this period 640");
  EXPECT_THAT(browser.text("#breakdowns"), HasSubstr("mail.example 600 news.example 40"));
  EXPECT_EQ(
      browser.run("return Chart.getChart('chart').data.datasets[0].data.reduce((a, b) => a + b)"),
      640);
  look_at("link");
  EXPECT_TRUE(eventually([&] { return browser.run(kChartIsDrawn) == true; }));
  browser.click("#period [value=year]");
  ASSERT_TRUE(eventually(
      [&] { return browser.run("return Chart.getChart('chart').data.labels.length") == 12; }));
  EXPECT_THAT(browser.text("#totals"), HasSubstr("In this period 640"));
  look_at("year");
  browser.click("#period [value=minute]");
  browser.wait_for("#totals", "In this period 40");

  browser.click("#disable");
  browser.type("#reason", "a slip");
  browser.press(kEscape);
  EXPECT_EQ(focused(), "disable");
  browser.press(kEnter);
  EXPECT_EQ(value_of("#reason"), "");
  browser.type("#reason", "phishing");
  look_at("confirm");
  second.freeze();
  browser.press(kEnter);
  browser.wait_for("#layers", "Edge lisbon done");
  browser.wait_for("#layers", "503");
  EXPECT_THAT(browser.text("#layers"), Not(HasSubstr("oslo done")));
  EXPECT_THAT(browser.text("#facts"), HasSubstr("Reason phishing"));
  EXPECT_EQ(browser.text("#progress"), "under way");
  EXPECT_THAT(browser.text("#why-incomplete"), HasSubstr("edge"));
  EXPECT_EQ(edge().get("/" + code).status, 410);
  look_at("takedown");

  second.thaw();
  browser.click("#to-system");
  browser.wait_for("#edges", "lisbon ready");
  browser.wait_for("#edges", "%");
  browser.wait_for("#edges", "oslo ready All, ");
  browser.wait_for("#purges", "failing 1 0");
  look_at("system");
  cdn.set_handler([](const Request&) { return Response{.status = 200}; });
  browser.run("history.back()");
  browser.wait_for("#progress", "complete");
  EXPECT_THAT(browser.text("#layers"), HasSubstr("Edge oslo done CDN webhook done"));

  browser.click("#restore");
  browser.click("#confirm");
  browser.wait_for("#link-state", "active");
  browser.wait_for("#proof", "Restore complete");
  EXPECT_EQ(edge().get("/" + code).status, 302);
  EXPECT_THAT(browser.take_errors(), IsEmpty());

  browser.click("#to-system");
  browser.wait_for("#edges", "lisbon ready");
  redis().kill();
  browser.wait_for("#edges-error", "Redis");
  EXPECT_THAT(browser.text(".stale"), HasSubstr("What you see is from"));
  look_at("system-stale");
}

TEST_F(Console, FiltersByTagAndOwnerAndReturnsToTheSamePlace) {
  service().admin_key();
  postgres().sql(
      "INSERT INTO links (code, url, owner, tags, created_at) "
      "SELECT 'n' || i, 'https://example.com/', CASE WHEN i % 2 = 0 THEN 'ads' ELSE 'blog' END, "
      "CASE WHEN i > 70 THEN '{print}'::text[] END, now() - i * interval '1 hour' "
      "FROM generate_series(1, 80) AS i");
  wait_until("the owners are counted",
             [&] { return contains(api().get("/api/owners").body, "blog"); });
  sign_in(service().admin_key());
  browser.wait_for("#whose", "blog");  // who has no key
  browser.click("#whose [value='*']");
  wait_for_links(25);
  EXPECT_THAT(browser.text("#links li:nth-child(1)"), HasSubstr("n1 blog"));
  EXPECT_THAT(browser.text("#links li:nth-child(2)"), HasSubstr("n2 ads"));
  for (const int links : {50, 75}) {
    browser.click("#more");
    wait_for_links(links);
  }

  const std::string row = "#links li:nth-child(60) a";
  const std::string top =
      "return Math.round(document.querySelector('" + row + "').getBoundingClientRect().top)";
  browser.run("document.querySelector('" + row + "').scrollIntoView({block: 'center'})");
  const int before = browser.run(top);
  browser.click(row);
  browser.wait_for("#title", "n60");
  browser.run("history.back()");
  wait_for_links(75);
  EXPECT_EQ(browser.text(":focus"), "s.example/n60");
  EXPECT_NEAR(browser.run(top).get<int>(), before, 1);

  browser.type("#q", "print" + kEnter);
  wait_for_links(10);
  look_at("tags");
  browser.click("#links a.badge");
  browser.wait_for("#tag-clicks", "print");
  wait_for_links(10);
  browser.click("#links a.muted");
  wait_for_links(25);
  EXPECT_EQ(value_of("#whose"), "blog");
  EXPECT_THAT(browser.text("#links"), Not(HasSubstr("ads")));

  browser.click("#links a");
  browser.wait_for("#title", "n1");
  browser.click("#sign-out");
  browser.type("#key", service().add_key("ads") + kEnter);
  browser.wait_for("#links", "n2");
}

TEST_F(Console, RefusesSlipsInTheFormsWordsAtTheField) {
  sign_in(service().admin_key());
  browser.type("#url", "example.com/first" + kEnter);
  browser.wait_for("#copy", "Copy");
  for (const auto& [typed, answer] :
       Environment{{"https//example.com/a", "Did you mean https://example.com/a?"},
                   {"https://https://example.com/b", "Did you mean https://example.com/b?"},
                   {"\"https://example.com/c\"", "Did you mean https://example.com/c?"},
                   {"example,com/d", "Did you mean https://example.com/d?"},
                   {"hello", "not a web address. Write"},
                   {"123", "not a web address. Write"}}) {
    browser.type("#url", typed + kEnter);
    EXPECT_THAT(browser.text("#create-error"), HasSubstr(answer)) << typed;
    EXPECT_EQ(browser.text("#copy"), "");
  }

  browser.click("#options summary");
  browser.run("document.querySelector('[name=expires_at]').focus()");
  browser.press("12");
  browser.click("#options summary");
  browser.type("#url", "example.com/late" + kEnter);
  browser.wait_for("label:has([name=expires_at]:focus)", "The expiry needs a whole date and time");
  set_value("[name=expires_at]", "2001-02-03T04:05");
  browser.click("#create .primary");
  browser.wait_for("label:has([name=expires_at]:focus)", "The expiry is in the past");
  look_at("field-error");
  set_value("[name=expires_at]", "");

  for (const std::string typed : {"http://wiki/a", "localhost:3000/b", "bücher.example"}) {
    browser.type("#url", typed + kEnter);
    wait_until("an empty form", [&] { return value_of("#url").empty(); });
  }
  EXPECT_EQ(postgres().sql("SELECT url FROM links ORDER BY created_at"),
            (Rows{{"https://example.com/first"},
                  {"http://wiki/a"},
                  {"https://localhost:3000/b"},
                  {"https://xn--bcher-kva.example/"}}));
}

TEST_F(Console, KeepsALinkThatIsSubmittedDuringASlowSave) {
  sign_in(service().admin_key());
  browser.wait_for("#found", "No links");
  browser.run(
      "const real = fetch;"
      "const held = new Promise((resolve) => window.release = resolve);"
      "window.fetch = (...request) => held.then(() => real(...request))");
  browser.type("#url", "example.com/one" + kEnter + kEnter);
  browser.type("#url", "example.com/two" + kEnter);
  browser.type("#url", "example.com/thr");
  browser.run("release()");
  browser.wait_for("#destination", "/two");
  wait_for_links(2);
  EXPECT_EQ(value_of("#url"), "example.com/thr");
  EXPECT_EQ(postgres().sql("SELECT url FROM links ORDER BY created_at"),
            (Rows{{"https://example.com/one"}, {"https://example.com/two"}}));
}

TEST_F(Console, TryingAgainAfterALostAnswerMakesNoSecondLink) {
  sign_in(service().admin_key());
  browser.wait_for("#found", "No links");
  browser.run(
      "const real = fetch;"
      "window.fetch = (...request) => real(...request).then(() => {"
      "  window.fetch = real;"
      "  throw new TypeError('lost');"
      "})");
  browser.type("#url", "https://example.com/" + kEnter);
  browser.wait_for("#create-error", "did not answer");
  browser.press(kEnter);
  browser.wait_for("#short-url", "s.example/");
  EXPECT_EQ(postgres().number("SELECT count(*) FROM links"), 1);

  EXPECT_EQ(
      browser.run("try { document.body.innerHTML = '<b>'; } catch (error) { return error.name; }"),
      "TypeError");
  const MockServer elsewhere;
  browser.run("return fetch('" + elsewhere.url("/") + "', {mode: 'no-cors'}).catch(() => {})");
  EXPECT_THAT(elsewhere.requests(), IsEmpty());
}

using ConsoleFiles = StackTest;

TEST_F(ConsoleFiles, NeedNoKeyAndAreRevalidated) {
  const ApiClient anyone = service().api("");
  for (const char* path : {"/", "/console/app.js", "/console/chart.min.js", "/console/base.css"}) {
    const Response response = anyone.get(path);
    EXPECT_EQ(response.status, 200) << path;
    EXPECT_THAT(response.header("Content-Security-Policy"), HasSubstr("default-src 'none'"));
    EXPECT_EQ(response.header("Cache-Control"), "no-cache");
    EXPECT_EQ(anyone.get(path, {{"If-None-Match", response.header("ETag")}}).status, 304);
  }
  for (const char* path :
       {"/console/openapi.json", "/console/absent.js", "/console/..%2Fconsole%2Fapp.js"}) {
    EXPECT_EQ(anyone.get(path).status, 404) << path;
  }
}

}  // namespace
}  // namespace edgelink::test
