#include "tests/harness/browser.hpp"

#include <openssl/evp.h>
#include <unistd.h>

#include <filesystem>
#include <nlohmann/json.hpp>
#include <stdexcept>

#include "tests/harness/http.hpp"
#include "tests/harness/text.hpp"
#include "tests/harness/wait.hpp"
#include "tools/process/host.hpp"

namespace edgelink::test {
namespace {

nlohmann::json chromium_capabilities(const std::string& profile) {
  std::vector<std::string> flags = {"--headless",
                                    "--disable-gpu",
                                    "--disable-quic",
                                    "--no-first-run",
                                    "--disable-sync",
                                    "--disable-background-networking",
                                    "--disable-component-update",
                                    "--no-proxy-server",
                                    "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1",
                                    "--lang=en-US",
                                    "--hide-scrollbars",
                                    "--window-size=1100,800",
                                    "--user-data-dir=" + profile};
  if (geteuid() == 0) flags.emplace_back("--no-sandbox");
  // The same engine as the whole browser, which spends seconds on starting a user interface.
  const std::string binary = find_program("chromium-headless-shell");
  return {{"browserName", "chrome-headless-shell"},
          {"goog:chromeOptions", {{"binary", binary}, {"args", flags}}},
          {"goog:loggingPrefs", {{"browser", "SEVERE"}}}};
}

// A script's first statement: `found` is the element if it is visible, and otherwise null.
std::string find_visible(const std::string& selector) {
  return "const found = [...document.querySelectorAll(" + nlohmann::json(selector).dump() +
         ")].find((element) => (element.closest('select') || element).checkVisibility()) || null;";
}

}  // namespace

Browser::Browser() {
  launch({"chromedriver", "--port=" + std::to_string(port())},
         {.environment = {{"HOME", directory().path()}, {"TMPDIR", directory().path()}}},
         [this] { return accepts_connections(port()); });
  const nlohmann::json wanted = {
      {"alwaysMatch", chromium_capabilities(directory().path("profile"))}};
  session_ = "/" + call("POST", "", {{"capabilities", wanted}}).at("sessionId").get<std::string>();
}

// NOLINTNEXTLINE(bugprone-exception-escape): failing to stop a server should end the test
Browser::~Browser() {
  kill();
}

nlohmann::json Browser::call(const std::string& method, const std::string& path,
                             const nlohmann::json& body) {
  const Response response =
      fetch(loopback_url(port()), {.method = method,
                                   .path = "/session" + session_ + path,
                                   .body = body.is_null() ? "" : body.dump()});
  if (response.status != 200) {
    throw std::runtime_error("chromedriver: " + path + ": " + response.error +
                             response.body.substr(0, 500));
  }
  return response.json().at("value");
}

void Browser::open(const std::string& url) {
  call("POST", "/url", {{"url", url}});
}

std::string Browser::url() {
  return call("GET", "/url", nullptr);
}

int Browser::status() {
  return run("return performance.getEntriesByType('navigation')[0].responseStatus");
}

std::string Browser::visible_element(const std::string& selector) {
  nlohmann::json reference;
  wait_until(selector + " to be visible", [&] {
    reference = run(find_visible(selector) + "return found");
    return !reference.is_null();
  });
  return "/element/" + reference.front().get<std::string>();
}

void Browser::click(const std::string& selector) {
  call("POST", visible_element(selector) + "/click", nlohmann::json::object());
}

void Browser::type(const std::string& selector, const std::string& keys) {
  const std::string element = visible_element(selector);
  call("POST", element + "/clear", nlohmann::json::object());
  call("POST", element + "/value", {{"text", keys}});
}

void Browser::press(const std::string& keys) {
  const std::size_t step = (keys.at(0) & 0x80) != 0 ? keys.size() : 1;
  nlohmann::json actions;
  for (std::size_t i = 0; i < keys.size(); i += step) {
    actions.push_back({{"type", "keyDown"}, {"value", keys.substr(i, step)}});
    actions.push_back({{"type", "keyUp"}, {"value", keys.substr(i, step)}});
  }
  const nlohmann::json keyboard = {{"type", "key"}, {"id", "keyboard"}, {"actions", actions}};
  call("POST", "/actions", {{"actions", nlohmann::json::array({keyboard})}});
}

std::string Browser::text(const std::string& selector) {
  return run(find_visible(selector) + "return found ? found.innerText.replace(/\\s+/g, ' ') : ''");
}

void Browser::wait_for(const std::string& selector, const std::string& part) {
  if (eventually([&] { return contains(text(selector), part); })) return;
  throw std::runtime_error(selector + " never showed \"" + part +
                           "\"; the page has: " + text("body"));
}

nlohmann::json Browser::run(const std::string& script) {
  return call("POST", "/execute/sync", {{"script", script}, {"args", nlohmann::json::array()}});
}

nlohmann::json Browser::devtools(const std::string& command, const nlohmann::json& parameters) {
  return call("POST", "/goog/cdp/execute", {{"cmd", command}, {"params", parameters}});
}

void Browser::emulate(int width, int height, const std::string& colour_scheme) {
  devtools("Emulation.setDeviceMetricsOverride",
           {{"width", width}, {"height", height}, {"deviceScaleFactor", 1}, {"mobile", false}});
  const nlohmann::json scheme = {{"name", "prefers-color-scheme"}, {"value", colour_scheme}};
  devtools("Emulation.setEmulatedMedia", {{"features", nlohmann::json::array({scheme})}});
}

std::vector<std::string> Browser::take_errors() {
  std::vector<std::string> errors;
  for (const nlohmann::json& entry : call("POST", "/se/log", {{"type", "browser"}})) {
    errors.push_back(entry.at("message"));
  }
  return errors;
}

void Browser::screenshot(const std::string& name) {
  const std::string base64 = call("GET", "/screenshot", nullptr);
  std::string png(base64.size() / 4 * 3, '\0');
  EVP_DecodeBlock(reinterpret_cast<unsigned char*>(png.data()),
                  reinterpret_cast<const unsigned char*>(base64.data()),
                  static_cast<int>(base64.size()));
  png.resize(png.size() - count_of(base64, "="));
  std::filesystem::create_directories(build_path("screenshots"));
  write_file(build_path("screenshots/" + name + ".png"), png);
}

}  // namespace edgelink::test
