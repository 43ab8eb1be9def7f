#pragma once

#include <string>

#include "tests/harness/stack.hpp"

namespace edgelink::test {

inline constexpr const char* kFormType = "application/x-www-form-urlencoded";

class OtherApis : public StackTest {
 protected:
  void SetUp() override {
    with_redis = false;
    service_options.settings = "domains = ['https://go.example']\n";
  }

  // That of the owner "ann", unless a test has set `key`.
  const std::string& current_key() {
    if (key.empty()) key = service().add_key("ann");
    return key;
  }

  Response shlink(const std::string& method, const std::string& path, const Json& body = {}) {
    return fetch(service().url(),
                 {.method = method,
                  .path = "/rest/v3" + path,
                  .headers = {{"X-Api-Key", current_key()}, {"Content-Type", "application/json"}},
                  .body = body.is_null() ? "" : body.dump()});
  }

  Response yourls(const std::string& query, const std::string& format = "json") {
    return fetch(service().url(), {.path = "/yourls-api.php?signature=" + current_key() +
                                           "&format=" + format + "&" + query});
  }

  // Ann's links c1, c2 and so on, a day apart. Each has as many clicks as its number, and a bot.
  void add_clicked_links(int count) {
    postgres().sql(
        "WITH made AS (INSERT INTO links (code, owner, url, created_at, tags) "
        "  SELECT 'c' || n, 'ann', 'https://example.com/' || n, "
        "         '2020-01-01Z'::timestamptz + n * interval '24 hours', '{old}' "
        "  FROM generate_series(1, $1::integer) AS n RETURNING *) "
        "INSERT INTO click_totals (domain, code, owner, clicks, bots) "
        "SELECT domain, code, owner, substr(code, 2)::integer, 1 FROM made",
        {std::to_string(count)});
  }

  std::string key;
};

}  // namespace edgelink::test
