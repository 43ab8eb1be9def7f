#pragma once

#include <string>

#include "tests/harness/stack.hpp"

namespace edgelink::test {

inline constexpr int kRejected = 3;

class ImportTest : public StackTest {
 protected:
  ImportTest() {
    with_redis = false;
    service_options.settings = "domains = ['https://go.example']\n";
  }

  Outcome import_text(const std::string& text, Arguments flags = {}) {
    flags.insert(flags.begin(), {"import", files.write("links.csv", text)});
    return cli(flags);
  }

  // Every link in key order, as its columns with '|' between them.
  std::vector<std::string> stored(const std::string& columns) {
    std::vector<std::string> links;
    for (const Row& row : postgres().sql(
             "WITH chosen AS MATERIALIZED (SELECT " + columns +
             " FROM links LEFT JOIN (SELECT domain, code, clicks FROM click_totals) AS totals "
             "USING (domain, code) ORDER BY domain, code) SELECT array_to_string("
             "ARRAY(SELECT value FROM json_each_text(to_json(chosen))), '|', '') FROM chosen")) {
      links.push_back(row[0]);
    }
    return links;
  }

  // The service copies the settings' domains into the database, where edges read them.
  void publish_domains() {
    service();
    wait_until("the domains are stored",
               [&] { return postgres().number("SELECT count(*) FROM domains") == 2; });
  }

  std::int64_t link_count() { return postgres().number("SELECT count(*) FROM links"); }
  std::string rejects() const { return read_file(files.path("links.csv.rejects.csv")); }
  void forget_links() { postgres().sql("TRUNCATE links, click_totals"); }

  static std::string numbered_rows(int first, int count) {
    std::string rows;
    for (int i = first; i < first + count; ++i) {
      rows += "n" + std::to_string(i) + ",https://example.com/" + std::to_string(i) + "\n";
    }
    return rows;
  }

  TempDir files;
};

}  // namespace edgelink::test
