#include <string>

#include "tests/bench/workload.hpp"
#include "tests/harness/files.hpp"
#include "tests/harness/process.hpp"
#include "tests/harness/stack.hpp"

namespace edgelink::test {
namespace {

using testing::HasSubstr;
using testing::Not;

std::string log_line(const std::string& code, int status = 302, const std::string& hour = "03") {
  return "192.0.2.1 - - [02/Jan/2030:" + hour + ":04:05 +0000] \"GET /" + code + " HTTP/1.1\" " +
         std::to_string(status) + " 0 \"-\" \"Mozilla/5.0\"\n";
}

class Tune : public StackTest {
 protected:
  Outcome tune(Arguments arguments, const std::string& input = {}) {
    arguments.insert(arguments.begin(), {program_path(), "tune"});
    return run(arguments, {.input = input, .directory = files_.path()});
  }

  Json findings(Arguments arguments, const std::string& input = {}) {
    arguments.emplace_back("--json");
    const Outcome outcome = tune(arguments, input);
    EXPECT_EQ(outcome.status, 0) << outcome.err;
    return Json::parse(outcome.out);
  }

  static std::string zipf_log() {
    Zipf zipf(1000, 1.0);
    std::string log;
    for (std::uint64_t i = 0; i < 5000; ++i) {
      log += i % 10 == 0 ? log_line(code_of(10'000 + i), 404) : log_line(code_of(zipf()));
    }
    return log;
  }

  TempDir files_;
};

TEST_F(Tune, PrintsTablesAndWritesAReportThatStandsAlone) {
  const std::string log = files_.write("<b>.log", zipf_log() + "\nnot a log line\n");
  const Outcome outcome = tune({log});
  ASSERT_EQ(outcome.status, 0) << outcome.err;
  EXPECT_THAT(outcome.out, testing::ContainsRegex("Unparsed lines +1\n"));
  EXPECT_THAT(outcome.out, HasSubstr("<b>.log:5002"));
  EXPECT_THAT(outcome.out, testing::ContainsRegex("Scanner share +10.0%"));
  EXPECT_THAT(outcome.out, testing::ContainsRegex("Zipf exponent +(0.9[5-9]|1.0[0-5])"));
  EXPECT_THAT(outcome.out, HasSubstr("edgelink_zone 1m admission=off;"));

  const std::string report = read_file(files_.path("edgelink-tune.html"));
  EXPECT_EQ(count_of(report, "<svg"), 4);
  EXPECT_THAT(report, HasSubstr("edgelink_zone 1m admission=off;"));
  for (const char* unwanted : {"<b>", "://", "src=", "nan", "192.0.2.1"}) {
    EXPECT_THAT(report, Not(HasSubstr(unwanted)));
  }
}

TEST_F(Tune, ReadsGzipStandardInputAndRotatedFilesInAnyOrder) {
  const std::string older = zipf_log();
  const std::string newer = log_line("late", 302, "05");
  const Json whole = findings({"-"}, older + newer);
  EXPECT_EQ(whole["seconds"], 7201);
  run_ok({"gzip", files_.write("access.log.1", older)});
  EXPECT_EQ(findings({files_.write("access.log", newer), "access.log.1.gz"}), whole);
}

TEST_F(Tune, PredictsBothKindsOfCdnAndNamesWhatCostsThemMost) {
  std::string log;
  const auto add = [&](const std::string& code, const std::string& query, int agent,
                       const std::string& depends) {
    log += "192.0.2.1 - - [02/Jan/2030:03:04:05 +0000] \"GET /" + code + query +
           " HTTP/1.1\" 302 0 \"-\" \"Agent/" + std::to_string(agent) + "\" shm \"" + code +
           "\" 0.000 1893553445.000 host=s.example depends=" + depends + "\n";
  };
  for (int i = 0; i < 20; ++i) {
    add("plain", "?utm_source=a&fbclid=one" + std::to_string(i), i, "-");
    add("plain", "?utm_source=a&fbclid=two" + std::to_string(i), i, "-");
    add("forwards", "?page=" + std::to_string(i % 2), i, "query");
    add("ruled", "", i % 4, "agent,language");
    add(i < 10 ? "split" : "plain", "", i, i < 10 ? "private" : "-");
  }
  const Json found = findings({"-", "--links", "1000000"}, log);
  EXPECT_DOUBLE_EQ(found["cdn"][2]["hit_rate"], (100 - 1 - 2 - 4 - 10) / 100.0);
  EXPECT_DOUBLE_EQ(found["cdn"][2]["hit_rate_by_url"], 0.09);
  EXPECT_EQ(found["cdn_costs"][0],
            (Json{{"cause", "the query parameter fbclid"}, {"share", 0}, {"share_by_url", 0.39}}));
  EXPECT_THAT(found["zone_for_all_links"].get<std::string>(),
              testing::MatchesRegex("1[5-9][0-9]m"));
}

TEST_F(Tune, ACdnKeepsEachPathToALinkApart) {
  std::string log;
  for (const char* path : {"docs", "docs/a", "docs/b", "docs).", "docs/a", "docs"}) {
    log += log_line(path);
    log.insert(log.size() - 1, R"( shm "docs" 0.000 1893553445.000 host=s.example depends=-)");
  }
  const Json found = findings({"-"}, log);
  EXPECT_EQ(found["distinct_links"], 1);
  EXPECT_DOUBLE_EQ(found["cdn"][2]["hit_rate"], 2 / 6.0);
  EXPECT_EQ(found["cdn_costs"][0],
            (Json{{"cause", "longer paths to a link"}, {"share", 0.5}, {"share_by_url", 0.5}}));
}

TEST_F(Tune, NamesTheCauseWhenItCannotAdvise) {
  const std::string log = files_.write("access.log", log_line("a"));
  const std::vector<std::pair<Arguments, std::string>> cases = {
      {{"missing.log"}, "missing.log"},
      {{"-"}, "empty"},
      {{files_.write("json.log", "{}\n{}\n")}, "none of the 2 lines is in NGINX's combined"},
      {{log, "--prefix", "/r/"}, "--prefix"},
      {{log, log}, "given twice"},
      {{log, "--zones", "64"}, "--zones"},
      {{log, "--html", log}, "overwrite"},
      {{log, "--html", "nowhere/report.html"}, "nowhere/report.html"}};
  for (const auto& [arguments, cause] : cases) {
    const Outcome outcome = tune(arguments);
    EXPECT_NE(outcome.status, 0) << cause;
    EXPECT_THAT(outcome.err, HasSubstr(cause));
  }
  EXPECT_EQ(read_file(log), log_line("a"));
}

TEST_F(Tune, ItsDirectivesLoadInNginx) {
  EdgeOptions options{.postgres = conninfo_for(1)};
  const Json advice = findings({"-"}, zipf_log());
  ASSERT_EQ(advice["directives"].size(), 4);
  for (const Json& directive : advice["directives"]) {
    options.http += directive.get<std::string>() + "\n";
  }
  const Outcome check = Edge::check_config(options);
  EXPECT_EQ(check.status, 0) << check.err;
}

TEST_F(Tune, PredictsARealEdgeFromItsOwnLog) {
  constexpr int kRequests = 3000;
  const std::string log = files_.path("access.log");
  with_redis = false;
  edge_options.http = "edgelink_zone 1m; access_log " + log + " combined;";
  postgres().sql(
      "INSERT INTO links (code, url) SELECT n, rpad('https://example.com/', 2000, 'x') "
      "FROM generate_series(0, 2999) n");
  Zipf zipf(3000, 1.0);
  double hits = 0;
  for (int i = 0; i < kRequests; ++i) {
    hits += edge().get("/" + std::to_string(zipf())).source() == "shm" ? 1 : 0;
  }
  edge().stop();
  const Json zone = findings({log, "--zones", "1m", "--target-bytes", "2000"})["zones"][0];
  EXPECT_EQ(zone["filled"], true);
  EXPECT_NEAR(zone["hit_rate"].get<double>(), hits / kRequests, 0.02);
}

}  // namespace
}  // namespace edgelink::test
