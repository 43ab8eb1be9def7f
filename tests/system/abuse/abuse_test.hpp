#pragma once

#include <string>

#include "tests/harness/stack.hpp"

namespace edgelink::test {

class AbuseTest : public StackTest {
 protected:
  Response try_create(const std::string& url) { return api().post("/api/links", {{"url", url}}); }

  // Empty for a live link.
  std::string disabled_by(const std::string& code) {
    return postgres().value("SELECT disabled_by FROM links WHERE code = $1", {code});
  }

  // Not logged, so that no re-check of recent links finds them. `url` is SQL, and may use i.
  void insert_old_links(const std::string& prefix, int count, const std::string& url,
                        const std::string& owner = "ads") {
    postgres().sql("INSERT INTO links (code, url, owner) SELECT $1 || i, " + url +
                       ", $2 FROM generate_series(1, $3::integer) AS i",
                   {prefix, owner, std::to_string(count)});
  }

  std::int64_t disabled_count() {
    return postgres().number("SELECT count(disabled_at) FROM links");
  }

  TempDir files;
};

}  // namespace edgelink::test
