#include <algorithm>
#include <chrono>
#include <filesystem>
#include <fstream>
#include <functional>
#include <map>
#include <mutex>
#include <optional>
#include <regex>

#include "tests/harness/mock_server.hpp"
#include "tests/system/import/import_test.hpp"

namespace edgelink::test {
namespace {

using ::testing::AllOf;
using ::testing::ElementsAre;
using ::testing::HasSubstr;
using ::testing::Not;

constexpr const char* kShlinkKey = "a-key-from-shlink";

// Shlink's routes, as its OpenAPI files describe them. Any other request fails the test.
class ImportFromShlink : public ImportTest {
 protected:
  static constexpr std::size_t kPageSize = 3;

  void add(const std::string& code, const Json& members = Json::object()) {
    Json link = Json::parse(R"({"longUrl": "https://example.com/", "tags": [], "domain": null,
        "dateCreated": "2021-03-04T10:15:00+01:00", "title": null, "crawlable": false,
        "visitsSummary": {"total": 0, "nonBots": 0, "bots": 0}, "forwardQuery": true,
        "meta": {"validSince": null, "validUntil": null, "maxVisits": null}})");
    link.update(members, true);
    link["visitsCount"] = link["visitsSummary"]["total"];
    link["shortCode"] = code;
    link["shortUrl"] = "https://" +
                       (link["domain"].is_null() ? "s.example" : link.value("domain", "")) + '/' +
                       code;
    link["hasRedirectRules"] = link.contains("redirectRules");
    const std::lock_guard lock(mutex);
    links[code] = link;
  }

  static Json rule(int priority, const std::string& path,
                   const std::map<std::string, std::string>& conditions) {
    Json list = Json::array();
    for (const auto& [type, value] : conditions) {
      list.push_back({{"type", type}, {"matchKey", nullptr}, {"matchValue", value}});
    }
    return {
        {"priority", priority}, {"longUrl", "https://example.com" + path}, {"conditions", list}};
  }

  Json list_page(std::size_t number) {
    Json data = Json::array();
    std::size_t place = 0;
    for (const auto& [code, link] : links) {
      if (place++ / kPageSize + 1 != number) continue;
      data.push_back(link);
      data.back().erase("redirectRules");
    }
    return {{"data", data},
            {"pagination",
             {{"currentPage", number},
              {"pagesCount", (links.size() + kPageSize - 1) / kPageSize},
              {"itemsPerPage", kPageSize},
              {"itemsInCurrentPage", data.size()},
              {"totalItems", links.size()}}}};
  }

  Response answer(const Request& request) {
    const std::lock_guard lock(mutex);
    EXPECT_EQ(request.method, "GET");
    if (request.header("X-Api-Key") != kShlinkKey) return {.status = 401};
    if (!request.path.starts_with("/base/rest/" + version + '/')) return {.status = 404};
    const std::regex list(
        R"(/base/rest/v[23]/short-urls\?page=(\d+)&itemsPerPage=\d+&orderBy=shortCode-ASC)");
    const std::regex rules(R"(/base/rest/v[23]/short-urls/(.+)/redirect-rules(\?domain=(.+))?)");
    std::smatch match;
    if (std::regex_match(request.path, match, list)) {
      const std::size_t number = pages_asked.emplace_back(std::stoul(match[1]));
      if (const auto instead = before_page(number)) return *instead;
      return {.status = 200, .body = Json{{"shortUrls", list_page(number)}}.dump()};
    }
    if (std::regex_match(request.path, match, rules) && links.contains(match[1])) {
      const Json& link = links[match[1]];
      EXPECT_EQ(link["domain"], match[3].matched ? Json(match.str(3)) : Json());
      return {.status = 200,
              .body = Json{{"defaultLongUrl", link["longUrl"]},
                           {"redirectRules", link.at("redirectRules")}}
                          .dump()};
    }
    if (request.path.ends_with("/domains")) return {.status = 200, .body = domains};
    ADD_FAILURE() << "Shlink has no " << request.path;
    return {.status = 400};
  }

  Outcome import_shlink(Arguments flags = {}, const std::string& key = kShlinkKey) {
    flags.insert(flags.begin(), {program_path(), "import", "--shlink", shlink.url("/base/")});
    return run(flags, {.environment = {{"EDGELINK_POSTGRES", postgres().conninfo()},
                                       {"EDGELINK_BASE_URL", "https://s.example"},
                                       {"EDGELINK_DOMAINS", "https://go.example"},
                                       {"SHLINK_API_KEY", key}},
                       .directory = files.path()});
  }

  std::mutex mutex;
  std::string version = "v3";
  std::string domains = R"({"domains": {"data": []}})";
  std::map<std::string, Json> links;
  std::vector<std::size_t> pages_asked;
  std::function<std::optional<Response>(std::size_t)> before_page = [](std::size_t) {
    return std::nullopt;
  };
  MockServer shlink{[this](const Request& request) { return answer(request); }};
};

TEST_F(ImportFromShlink, DomainsRedirectsBecomeFallbacks) {
  domains =
      R"({"domains": {"defaultRedirects": {"baseUrlRedirect": "https://example.com/"}, "data": [
      {"domain": "old.example", "isDefault": true, "redirects": {"invalidShortUrlRedirect": "https://example.com/{ORIGINAL_PATH}"}},
      {"domain": "go.example", "isDefault": false, "redirects": {"baseUrlRedirect": null, "invalidShortUrlRedirect": "https://example.com/lost"}}]}})";
  const Outcome outcome = import_shlink();
  EXPECT_EQ(outcome.status, 0);
  EXPECT_THAT(outcome.err, HasSubstr("has a placeholder"));
  EXPECT_EQ(postgres().value("SELECT string_agg(concat_ws(' ', host, root_url, not_found_url, "
                             "expired_url), ', ' ORDER BY key) FROM domains"),
            "s.example https://example.com/, go.example https://example.com/ "
            "https://example.com/lost https://example.com/lost");
}

TEST_F(ImportFromShlink, CarriesOverAllThatLinksCanDoAndCatchesUp) {
  publish_domains();
  add("dated", Json::parse(R"({"title": "Spring\u0000", "tags": ["a,b"], "forwardQuery": false,
      "visitsSummary": {"total": 12},
      "meta": {"validSince": "2089-01-01T01:00:00+01:00", "validUntil": "2090-01-01T00:00:00+00:00"}})"));
  add("get/app", {{"domain", "go.example"},
                  {"redirectRules",
                   {rule(2, "/phone", {{"device", "mobile"}}),
                    rule(1, "/ios-de", {{"device", "ios"}, {"language", "de_AT"}}),
                    rule(3, "/eu", {{"geolocation-country-code", "fr"}}),
                    rule(4, "/eu", {{"geolocation-country-code", "DE"}})}}});
  add("limited", {{"meta", {{"maxVisits", 5}}}});
  add("office",
      {{"redirectRules", Json::array({rule(1, "/inside", {{"ip-address", "192.0.2.1"}})})}});
  const Outcome outcome = import_shlink();
  EXPECT_EQ(outcome.status, kRejected);
  EXPECT_THAT(
      outcome.err,
      AllOf(HasSubstr("4 of 4 links read"), HasSubstr("pass --ignore-column meta.maxVisits"),
            HasSubstr("the condition \"ip-address\""), HasSubstr("--domain default=go.example")));
  EXPECT_THAT(
      stored("code, starts_at AT TIME ZONE 'UTC' AS starts, expires_at AT TIME ZONE 'UTC', "
             "title, tags::text, clicks, forward_query, replace_query"),
      ElementsAre(
          "dated|2089-01-01T00:00:00|2090-01-01T00:00:00|Spring\uFFFD|{\"a,b\"}|12|false|true",
          "get/app||||||true|true"));
  EXPECT_EQ(Json::parse(postgres().value("SELECT rules FROM links WHERE domain = 'go.example'")),
            Json::parse(R"([
      {"when": {"os": ["ios"], "language": ["de-at"]}, "url": "https://example.com/ios-de"},
      {"when": {"os": ["ios", "android"]}, "url": "https://example.com/phone"},
      {"when": {"country": ["FR", "DE"]}, "url": "https://example.com/eu"}])"));

  add("dated", {{"visitsSummary", {{"total", 20}}}});
  add("get/app", {{"domain", "go.example"}});
  EXPECT_THAT(import_shlink({"--update", "--ignore-column", "maxVisits", "--ignore-column",
                             "hasRedirectRules"})
                  .out,
              HasSubstr("2 imported, 2 updated"));
  EXPECT_THAT(stored("code, starts_at, rules, clicks"),
              ElementsAre("dated|||20", "limited|||", "office|||", "get/app|||"));
  EXPECT_EQ(import_shlink({"--verify", edge().url(), "--ignore-column", "maxVisits"})
                .out.find("line 4: "),
            0U);
}

TEST_F(ImportFromShlink, ReadsAnOlderShlinkButNeverEdgelinkItself) {
  version = "v2";
  add("a");
  EXPECT_THAT(import_shlink().out, HasSubstr("\n1 imported"));
  const Outcome own = cli({"import", "--update", "--shlink", service().url(), "--shlink-key-file",
                           files.write("key", service().admin_key())});
  EXPECT_EQ(own.status, 1);
  EXPECT_THAT(own.err, HasSubstr("answered by edgelink"));
}

TEST_F(ImportFromShlink, ResumesWaitsWhenToldAndMissesNoLinkThatMoves) {
  add("a", {{"longUrl", "https://s.example/j"}});
  for (const char* code : {"b", "c", "d", "e", "f", "g", "h", "i", "j"})
    add(code);
  const Outcome refused = import_shlink({}, "another-key");
  EXPECT_THAT(refused.err, AllOf(HasSubstr("refuses the API key"), Not(HasSubstr("another-key"))));

  using Clock = std::chrono::steady_clock;
  Clock::time_point throttled_at;
  before_page = [&](std::size_t) -> std::optional<Response> {
    if (pages_asked.size() == 3) return Response{.status = 200, .body = "<html>Maintenance"};
    if (pages_asked.size() == 4) {
      throttled_at = Clock::now();
      return Response{.status = 429, .headers = {{"Retry-After", "1"}}};
    }
    if (pages_asked.size() == 5) {
      EXPECT_GE(Clock::now() - throttled_at, std::chrono::seconds(1));
      links.erase("b");  // which moves g onto page 2
    }
    return std::nullopt;
  };
  EXPECT_EQ(import_shlink().status, 1);
  EXPECT_EQ(link_count(), 5);
  std::ofstream(std::filesystem::directory_iterator(files.path())->path(), std::ios::app)
      << "\n{\"data\":[{";  // as a kill would leave it

  const Outcome resumed = import_shlink();
  EXPECT_EQ(resumed.status, 0) << resumed.err;
  EXPECT_THAT(resumed.out, HasSubstr("5 imported, 5 already there"));
  EXPECT_THAT(pages_asked, ElementsAre(1, 2, 3, 3, 3, 2, 3));
  EXPECT_TRUE(std::filesystem::is_empty(files.path()));
}

}  // namespace
}  // namespace edgelink::test
