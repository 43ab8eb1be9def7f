// Opens what scripts/record-release saved of each release: a folder here, named for its version.

#include <algorithm>
#include <filesystem>
#include <map>

#include "tests/harness/stack.hpp"

namespace edgelink::test {
namespace {

// Whether `now` still says all that `then` did. An object may have gained members.
bool keeps(const Json& now, const Json& then) {
  if (then.is_array()) {
    return now.is_array() && std::equal(now.begin(), now.end(), then.begin(), then.end(), keeps);
  }
  if (!then.is_object()) return now == then;
  for (const auto& member : then.items()) {
    if (!now.contains(member.key()) || !keeps(now[member.key()], member.value())) return false;
  }
  return true;
}

MATCHER_P(Keeps, then, "keeps all of " + then.dump()) {
  return keeps(arg, then);
}

std::vector<Json> json_lines(const std::string& text) {
  std::vector<Json> values;
  for (const std::string& line : lines_of(text)) {
    values.push_back(Json::parse(line));
  }
  return values;
}

class Recording : public StackTest, public ::testing::WithParamInterface<std::string> {
 protected:
  void SetUp() override { service_options.settings = recorded("settings.toml"); }

  static std::string path(const std::string& name) {
    return source_path("tests/system/upgrade/" + GetParam() + "/" + name);
  }

  static std::string recorded(const std::string& name) {
    std::string text = read_file(path(name));
    if (text.empty()) throw std::runtime_error("the recording lacks " + name);
    return text;
  }

  std::string output_of(const Arguments& command) {
    const Outcome outcome = cli(command);
    EXPECT_EQ(outcome.status, 0) << outcome.err;
    return outcome.out;
  }

  void restore_dump() {
    postgres_options.migrated = false;
    SqlSession(postgres().conninfo())
        .sql("CREATE ROLE edgelink_edge LOGIN;" + recorded("dump.sql"));
  }

  std::map<std::string, std::vector<Json>> rows_by_table() {
    std::map<std::string, std::vector<Json>> tables;
    for (const Row& table :
         postgres().sql("SELECT tablename FROM pg_tables WHERE schemaname = 'public'")) {
      for (const Row& row : postgres().sql("SELECT to_jsonb(t) FROM " + table[0] + " t")) {
        tables[table[0]].push_back(Json::parse(row[0]));
      }
    }
    return tables;
  }

  void expect_the_same_export() {
    std::vector<::testing::Matcher<Json>> links;
    for (Json& link : json_lines(recorded("export.jsonl"))) {
      link.erase("edgelink_export");  // the format's version
      links.push_back(Keeps(link));
    }
    EXPECT_THAT(json_lines(output_of({"export", "--format", "jsonl"})),
                ::testing::UnorderedElementsAreArray(links));
  }

  void expect_the_same_redirects() {
    edge_options.http = "server { listen 127.0.0.1:" + std::to_string(second_port_) +
                        "; edgelink_domain go.example; location / { edgelink; } }";
    for (const Json& then : json_lines(recorded("edge.jsonl"))) {
      const std::string& origin = edge().url();
      const Response now = fetch(then["host"] == "go.example" ? loopback_url(second_port_) : origin,
                                 {.method = "HEAD", .path = then["path"]});
      EXPECT_EQ(now.status, then["status"]) << then;
      EXPECT_EQ(now.location(), then.value("location", "")) << then;
    }
  }

 private:
  std::uint16_t second_port_ = free_port();
};

TEST_P(Recording, TheDatabaseIsWholeAfterMigrate) {
  restore_dump();
  const auto before = rows_by_table();
  postgres().sql("CREATE ROLE app LOGIN; GRANT ALL ON ALL TABLES IN SCHEMA public TO app");
  output_of({"migrate"});
  service_options.postgres = postgres().conninfo("app");
  auto after = rows_by_table();
  for (const auto& [table, rows] : before) {
    for (const Json& row : rows) {
      EXPECT_THAT(after[table], ::testing::Contains(Keeps(row))) << "in " << table;
    }
  }
  EXPECT_THAT(Json::parse(output_of({"block", "list", "--json"})),
              Keeps(Json::parse(recorded("blocks.json"))));
  EXPECT_THAT(Json::parse(output_of({"keys", "list", "--json"})),
              Keeps(Json::parse(recorded("keys.json"))));
  expect_the_same_export();

  edge_options.postgres = postgres().conninfo("edgelink_edge");
  expect_the_same_redirects();

  service_options.base_url = "http://127.0.0.1:18480";
  for (const Json& then : json_lines(recorded("api.jsonl"))) {
    Request request{.method = then["method"], .path = then["path"], .body = then["body"]};
    if (!then.value("retry", "").empty()) request.headers = {{"Idempotency-Key", then["retry"]}};
    const Response now = service().api(then["key"]).request(request);
    EXPECT_EQ(now.status, then["status"]) << request.path << request.body;
    EXPECT_THAT(now.json(), Keeps(then["reply"])) << request.path << request.body;
  }
  const std::string code = api().create("https://example.com/new");
  EXPECT_EQ(edge().get("/" + code).location(), "https://example.com/new");
}

TEST_P(Recording, TheCsvExportImportsWhole) {
  output_of({"import", path("export.csv"), "--rejects", postgres().directory().path("rejects")});
  expect_the_same_export();
}

TEST_P(Recording, TheJsonExportImportsWhole) {
  output_of({"import", path("export.jsonl"), "--rejects", postgres().directory().path("rejects")});
  expect_the_same_export();
  expect_the_same_redirects();
}

std::vector<std::string> recorded_releases() {
  std::vector<std::string> versions;
  for (const auto& file :
       std::filesystem::directory_iterator(source_path("tests/system/upgrade"))) {
    if (file.is_directory()) versions.push_back(file.path().filename());
  }
  return versions;
}

INSTANTIATE_TEST_SUITE_P(Released, Recording, ::testing::ValuesIn(recorded_releases()),
                         [](const auto& each) { return replaced(each.param, ".", "_"); });

}  // namespace
}  // namespace edgelink::test
