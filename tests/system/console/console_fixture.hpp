#pragma once

#include <functional>
#include <string>

#include "tests/harness/browser.hpp"
#include "tests/harness/stack.hpp"

namespace edgelink::test {

class Console : public StackTest {
 protected:
  void sign_in(const std::string& key, const std::string& address = {}) {
    browser.open(service().url() + "/" + address);
    browser.type("#key", key + kEnter);
    browser.wait_for("#account", "Sign out");
  }

  void wait_for_links(int count) {
    wait_until(std::to_string(count) + " links", [&] {
      return browser.run("return document.querySelectorAll('#links li').length") == count;
    });
  }

  // A notice soon erases itself, and a slow poll could miss it. So the page keeps what it showed.
  void expect_notice(const std::string& text, const std::function<void()>& action) {
    browser.run(R"(
        const notice = document.getElementById('notice');
        window.notices = '';
        new MutationObserver(() => window.notices += notice.textContent)
            .observe(notice, {childList: true}))");
    action();
    wait_until(text, [&] {
      return contains(browser.run("return window.notices").get<std::string>(), text);
    });
  }

  // For the fields that a browser draws as a picker, where typed keys depend on the locale.
  void set_value(const std::string& selector, const std::string& value) {
    browser.run("const field = document.querySelector(" + Json(selector).dump() +
                "); field.value = " + Json(value).dump() +
                "; field.dispatchEvent(new Event('change', {bubbles: true}))");
  }

  std::string value_of(const std::string& selector) {
    return browser.run("return document.querySelector(" + Json(selector).dump() + ").value");
  }

  // The contents of the file that a click on `selector` saves.
  std::string download(const std::string& selector, const std::string& name) {
    const TempDir downloads;
    browser.devtools("Browser.setDownloadBehavior",
                     {{"behavior", "allow"}, {"downloadPath", downloads.path()}});
    browser.click(selector);
    wait_until(name, [&] { return !read_file(downloads.path(name)).empty(); });
    return read_file(downloads.path(name));
  }

  // Counts past clicks, as an import of a CDN's log. The query gives code, time and clicks.
  void add_clicks(const std::string& query) {
    const Rows log = postgres().sql(
        "SELECT json_build_object('time', floor(extract(epoch FROM at))::text, "
        "'host', 's.example', "
        "'method', 'GET', 'path', '/' || code, 'status', 302, 'cache', 'hit', 'id', n::text, "
        "'referer', 'https://mail.example/', 'country', 'NO', "
        "'user_agent', 'Mozilla/5.0 (iPhone; CPU iPhone OS 17_0 like Mac OS X) Mobile Safari') "
        "FROM (" +
        query + ") AS given (code, at, clicks), generate_series(1, clicks) AS n");
    std::string lines;
    for (const auto& row : log)
      lines += row[0] + "\n";
    // A link gets no hit from before it was made.
    postgres().sql("UPDATE links SET created_at = now() - interval '2 years'");
    const Outcome imported = cli({"clicks", "import", "-"}, lines);
    ASSERT_EQ(imported.status, 0) << imported.err;
  }

  std::string focused() { return browser.run("return document.activeElement.id"); }

  // Shows the view on a dark phone and a light desktop. Neither may scroll sideways.
  void look_at(const std::string& name) {
    for (const bool phone : {true, false}) {
      browser.emulate(phone ? 360 : 1000, phone ? 1300 : 960, phone ? "dark" : "light");
      browser.run("return new Promise((drawn) => requestAnimationFrame(() => setTimeout(drawn)))");
      EXPECT_TRUE(eventually([&] {
        return browser.run("return document.documentElement.scrollWidth <= innerWidth") == true;
      })) << name;
      browser.screenshot(name + (phone ? "-phone" : ""));
    }
  }

  Browser browser;
};

}  // namespace edgelink::test
