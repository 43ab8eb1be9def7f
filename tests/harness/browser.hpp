#pragma once

#include <nlohmann/json_fwd.hpp>
#include <string>
#include <vector>

#include "tests/harness/server.hpp"

namespace edgelink::test {

// WebDriver's names for keys, to put in what type() and press() send.
inline const std::string kEnter = "\uE007";
inline const std::string kTab = "\uE004";
inline const std::string kEscape = "\uE00C";

// Headless Chromium, driven through chromedriver. It can reach 127.0.0.1 and nothing else. Elements
// are named by CSS selectors. Errors throw.
class Browser : public Server {
 public:
  Browser();
  ~Browser();

  // Returns when the page has loaded.
  void open(const std::string& url);
  std::string url();
  // The status of the answer that the page came in.
  int status();

  // Both wait for the element to be visible. type() replaces what the field holds.
  void click(const std::string& selector);
  void type(const std::string& selector, const std::string& keys);
  // ASCII text, or one named key, for whatever has the focus.
  void press(const std::string& keys);

  // What the element shows now; empty if it is absent or hidden.
  std::string text(const std::string& selector);
  // Throws, with what it shows instead, if the element never shows `part`.
  void wait_for(const std::string& selector, const std::string& part);

  // Runs a function's body in the page, and awaits what it returns.
  nlohmann::json run(const std::string& script);
  // A command of the DevTools protocol.
  nlohmann::json devtools(const std::string& command, const nlohmann::json& parameters);
  void emulate(int width, int height, const std::string& colour_scheme);

  // What the page has logged as errors since the last call: exceptions, refusals by its content
  // security policy, and failed requests.
  std::vector<std::string> take_errors();
  // Saves NAME.png, of the window, in screenshots/ under the build directory.
  void screenshot(const std::string& name);

 private:
  nlohmann::json call(const std::string& method, const std::string& path,
                      const nlohmann::json& body);
  std::string visible_element(const std::string& selector);

  std::string session_;
};

}  // namespace edgelink::test
