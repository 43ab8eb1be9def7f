// Opens what scripts/record-release saved of each release: a folder here, named for its version.

#include <algorithm>
#include <filesystem>
#include <map>
#include <set>

#include "tests/harness/mock_server.hpp"
#include "tests/harness/stack.hpp"

namespace edgelink::test {
namespace {

// Migrations convert or drop these tables, so they are judged only by what users see of them. Every
// row of any other table must stay as it was.
const std::set<std::string> kConvertedTables = {
    "api_keys",          "click_changed_tags", "click_days",        "click_days_to_group",
    "click_erased_tags", "click_group_days",   "click_group_hours", "click_journal",
    "click_link_days",   "click_link_hours",   "click_minutes",     "click_outbox",
    "click_progress",    "click_queue",        "click_sequences",   "click_totals",
    "idempotency_keys",  "link_counts",
};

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

  // The first release had no list of domains, and its recording holds no queue.
  static bool has(const std::string& name) { return std::filesystem::exists(path(name)); }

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

  void import_file(const std::string& name) {
    for (const Json& domain :
         has("domains.json") ? Json::parse(recorded("domains.json")) : Json()) {
      if (domain["ignore_case"]) output_of({"domains", "add", domain["base_url"], "--ignore-case"});
    }
    output_of({"import", path(name), "--rejects", postgres().directory().path("rejects")});
  }

  std::map<std::string, std::vector<Json>> rows_by_table() {
    std::map<std::string, std::vector<Json>> tables;
    for (const Row& table :
         postgres().sql("SELECT tablename FROM pg_tables WHERE schemaname = 'public'")) {
      if (kConvertedTables.contains(table[0])) continue;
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
    for (const Json& then : json_lines(recorded("edge.jsonl"))) {
      // The default domain's base_url is an address, and no recording lists s.example.
      const std::string host = replaced(then["host"], "s.example", "localhost");
      const Response now = fetch(
          edge().url(), {.method = "HEAD",
                         .path = then["path"],
                         .headers = {{"Host", host}, {"User-Agent", then.value("agent", "")}}});
      EXPECT_EQ(now.status, then["status"]) << then;
      EXPECT_EQ(now.location(), then.value("location", "")) << then;
    }
  }

  // Clicks were on their way, so a report may take a moment to agree.
  void expect_the_same_replies() {
    for (const Json& then : json_lines(recorded("api.jsonl"))) {
      const Request request{
          .method = then["method"],
          .path = then["path"],
          .headers = {{"X-Api-Key", then["key"]}, {"Idempotency-Key", then.value("retry", "")}},
          .body = then["body"]};
      Response now;
      const auto agrees = [&] {
        now = request.path.starts_with("/api/") ? service().api(then["key"]).request(request)
                                                : fetch(service().url(), request);
        return now.status == then["status"] && keeps(now.json(), then["reply"]);
      };
      EXPECT_TRUE(agrees() || (!HasFailure() && eventually(agrees))) << then << "\nis now " << now;
    }
  }

  void expect_the_same_day_sums() {
    const auto day_sums = [&] {
      return json_lines(postgres().value(R"(
          SELECT string_agg(row_to_json(sums)::text, E'\n' ORDER BY day, domain, code)
          FROM (SELECT day, domain, code, sum(clicks) AS clicks, sum(bots) AS bots
                FROM click_link_day_sums GROUP BY 1, 2, 3) AS sums)"));
    };
    const std::vector<Json> then = json_lines(recorded("day_sums.jsonl"));
    EXPECT_TRUE(eventually([&] { return day_sums() == then; })) << Json(day_sums());
  }

  void expect_the_queued_purges() {
    for (const std::string& code : lines_of(recorded("purges.txt"))) {
      wait_until("the purge of " + code, [&] {
        return std::ranges::any_of(cdn.requests(), [&](const Request& purge) {
          return purge.body.find("/" + code + '"') != std::string::npos;
        });
      });
    }
  }

  MockServer cdn;
};

TEST_P(Recording, TheDatabaseIsWholeAfterMigrate) {
  restore_dump();
  const auto before = rows_by_table();
  postgres().sql(
      "CREATE ROLE app LOGIN; GRANT ALL ON ALL TABLES IN SCHEMA public TO app;"
      "GRANT ALL ON ALL SEQUENCES IN SCHEMA public TO app");
  service_options.base_url = "http://127.0.0.1:18480";
  service_options.environment["EDGELINK_PURGE_WEBHOOK"] = cdn.url();
  output_of({"migrate"});
  EXPECT_EQ(postgres().number("SELECT count(*) FROM purge_queue WHERE urgent <> (priority = 0)"),
            0);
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

  expect_the_same_replies();
  expect_the_same_export();
  if (has("day_sums.jsonl")) expect_the_same_day_sums();
  edge_options.postgres = postgres().conninfo("edgelink_edge");
  expect_the_same_redirects();
  if (has("purges.txt")) expect_the_queued_purges();

  const std::string code = api().create("https://example.com/new");
  EXPECT_EQ(edge().get("/" + code).location(), "https://example.com/new");
}

TEST_P(Recording, TheCsvExportImportsWhole) {
  import_file("export.csv");
  expect_the_same_export();
}

TEST_P(Recording, TheJsonExportImportsWhole) {
  service();  // It tells the edges of the domains in its settings.
  import_file("export.jsonl");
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
