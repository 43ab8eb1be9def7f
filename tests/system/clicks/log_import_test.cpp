#include "tests/harness/varnish.hpp"
#include "tests/system/clicks/click_fixture.hpp"

namespace edgelink::test {
namespace {

using testing::HasSubstr;

class LogImport : public ClickTest {
 protected:
  // A Cloudflare line for a new request, a hit on "promo" unless `changes` say otherwise.
  std::string line(const Json& changes = Json::object()) {
    Json fields{{"RayID", std::to_string(++requests_)},
                {"EdgeStartTimestamp", wall_ms() - 60'000},
                {"CacheCacheStatus", "hit"},
                {"EdgeResponseStatus", 302},
                {"ClientRequestMethod", "GET"},
                {"ClientRequestHost", "s.example"},
                {"ClientRequestURI", "/promo"},
                {"ClientRequestUserAgent", kPhoneAgent},
                {"ClientRequestReferer", "https://t.co/"},
                {"ClientCountry", "nz"}};
    fields.update(changes);
    return fields.dump() + "\n";
  }

  Outcome import(const std::string& contents, Arguments options = {}) {
    options.insert(options.begin(), {"clicks", "import", files.write("cdn.log", contents)});
    return cli(options);
  }

  std::string gzipped(const std::string& contents) { return run_ok({"gzip"}, {.input = contents}); }

  std::string logs_key(Arguments options = {}) {
    options.insert(options.end(), {"--scope", "logs"});
    return service().add_key("cdn", options);
  }

  Response push(const std::string& key, const std::string& body, Headers headers = {}) {
    headers.emplace_back("Authorization", "Bearer " + key);
    return fetch(service().url(),
                 {.method = "POST", .path = "/api/clicks/logs", .headers = headers, .body = body});
  }

  TempDir files;

 private:
  int requests_ = 0;
};

TEST_F(LogImport, CountsOnlyCacheHitsAndAccountsForEveryLine) {
  service_options.settings = "[clicks]\nbots = ['acme-probe']";
  const Outcome outcome = import(
      line() + line({{"ClientRequestURI", "/promo/?fbclid=1"}}) + "{broken\n" +
      line({{"ClientRequestUserAgent", "Acme-Probe/1"}}) + line({{"CacheCacheStatus", "miss"}}) +
      line({{"ClientRequestMethod", "HEAD"}}) + line({{"ClientRequestHost", "www.example"}}) +
      line({{"ClientRequestURI", "/missing"}}));
  EXPECT_EQ(outcome.status, 1);
  EXPECT_THAT(outcome.err, HasSubstr("cdn.log: line 3 is not one whole JSON object"));
  for (const char* part : {"7 requests", "bots: 1", "cache status 'miss': 1", "method 'HEAD': 1",
                           "'www.example'", "cannot be read: 1", "no such link: 1"}) {
    EXPECT_THAT(outcome.out, HasSubstr(part));
  }
  const Json reply = stats();
  EXPECT_EQ(reply["clicks"], 2);
  EXPECT_EQ(reply["cdn_clicks"], 2);
  EXPECT_EQ(reply["bots"], 1);
  EXPECT_EQ(listed(reply["countries"]), "NZ=2");
  EXPECT_THAT(reply["note"].get<std::string>(),
              HasSubstr(reply["cdn_logs_through"].get<std::string>()));
}

// As Logpush does it: a gzipped test, then gzipped batches, each repeated until it gets a 2xx.
TEST_F(LogImport, TakesCloudflaresPushesOnceWhateverElseHasTheirLines) {
  with_redis = false;
  const std::string key = logs_key();
  EXPECT_THAT(cli({"doctor"}).out, HasSubstr("has not pushed CDN logs yet"));
  postgres().sql("UPDATE api_keys SET created_at = now() - interval '3h'");
  EXPECT_THAT(cli({"doctor"}).out, HasSubstr("has pushed no CDN logs for 180 minutes"));
  const Headers as_logpush{{"Content-Encoding", "gzip"}, {"Content-Type", "text/plain"}};
  const Response test = push(key, gzipped(R"({"content":"tests"})"), as_logpush);
  ASSERT_EQ(test.status, 200) << test;
  EXPECT_EQ(test.json()["unreadable"], 0);

  const std::string both = line();
  EXPECT_EQ(import(both).status, 0);
  const std::string lines = both + "{broken\n" + line({{"ClientRequestHost", "www.s.example"}});
  const Json first = push(key, gzipped(lines), as_logpush).json();
  EXPECT_EQ(first["clicks"], 1);
  EXPECT_EQ(first["already_imported"], 1);
  EXPECT_THAT(first["faults"].dump(), HasSubstr("line 2 is not one whole JSON object"));
  EXPECT_EQ(push(key, gzipped(lines), as_logpush).json()["clicks"], 0);
  EXPECT_EQ(total(), 2);
  EXPECT_EQ(service().metric(R"(edgelink_cdn_log_lines_total{result="unreadable"})"), 2);
  EXPECT_THAT(cli({"doctor"}).out, HasSubstr("pushes lines that cannot be read: line 2"));
  wait_until("the link's day", [&] {
    return !postgres().sql("SELECT FROM click_link_days WHERE clicks = 2").empty();
  });

  postgres().sql("UPDATE click_log_senders SET pushed_at = now() - interval '2h'");
  EXPECT_THAT(cli({"doctor"}).out, HasSubstr("has pushed no CDN logs for 120 minutes"));
  const auto silence = [&] { return service().metric("edgelink_cdn_log_silence_seconds"); };
  EXPECT_TRUE(eventually([&] { return silence() >= 7200; }));
  postgres().sql("UPDATE api_keys SET revoked_at = now() WHERE owner = 'cdn'");
  EXPECT_TRUE(eventually([&] { return silence() == 0; }));
}

// As Fastly does it: a challenge without a key, then plain lines, by default with a syslog prefix.
TEST_F(LogImport, TakesFastlysPushesAndBunnysLines) {
  const Response challenge =
      fetch(service().url(), {.path = "/.well-known/fastly/logging/challenge"});
  EXPECT_EQ(challenge.status, 200);
  EXPECT_THAT(lines_of(challenge.body), testing::Contains("*"));
  const std::string key = logs_key();
  const Json fields{{"time", std::to_string(wall_ms() / 1000)},
                    {"host", "s.example"},
                    {"method", "GET"},
                    {"path", "/promo"},
                    {"status", 302},
                    {"cache", "HIT-CLUSTER"},
                    {"country", "FR"},
                    {"id", "7"}};
  EXPECT_EQ(push(key, "<134>2030-01-31T12:00:00Z cache-par1 edgelink[1]: " + fields.dump())
                .json()["clicks"],
            1);

  const std::string bunny = "|302|" + std::to_string(wall_ms()) +
                            "|412|390|192.0.2.0|https://t.co/|https://s.example/promo?a=/b|WA|" +
                            kPhoneAgent;
  const Json report = push(key, "HIT" + bunny + "|a1|DE\nHIT" + bunny + "|a2|DE|0|-|-\nMISS" +
                                    bunny + "|a3|DE\nHIT" + bunny)
                          .json();
  EXPECT_EQ(report["clicks"], 2);
  EXPECT_THAT(report["faults"].dump(), HasSubstr("line 4 has 10 fields"));
  EXPECT_EQ(listed(stats()["countries"]), "DE=2 FR=1");
}

TEST_F(LogImport, RefusesPushesBeyondTheKeysRightsOrTheLimits) {
  service_options.settings = "domains = ['https://b.example']";
  const std::string key = logs_key();
  EXPECT_EQ(push(service().add_key("root", {"--admin"}), line()).status, 403);
  EXPECT_EQ(service().api(key).get("/api/links").status, 403);
  EXPECT_EQ(push(logs_key({"--domain", "b.example"}), line()).json()["left_out"].size(), 1);
  const std::string packed = gzipped(line() + line());
  EXPECT_EQ(push(key, packed.substr(0, packed.size() - 4)).status, 400);
  std::string large = packed;
  for (const std::string megabyte = gzipped(std::string(1 << 20, '\n'));
       large.size() < 66 * megabyte.size();) {
    large += megabyte;
  }
  EXPECT_EQ(push(key, large).status, 413);
  EXPECT_EQ(total(), 0);
}

TEST_F(LogImport, VarnishsUnitLosesNothingInAnOutageOrARestart) {
  edge_options.location = "edgelink_cdn varnish;";
  const Varnish varnish({edge().port()});
  const TempDir spool;
  const ProcessOptions options{
      .environment = {{"EDGELINK_URL", service().url()},
                      {"EDGELINK_KEY_FILE", files.write("key", logs_key() + "\n")},
                      {"EDGELINK_SPOOL", spool.path()}}};
  const Arguments unit{source_path("config/systemd/edgelink-varnish-logs"), "-n",
                       varnish.work_directory()};
  std::optional<Process> sender(std::in_place, unit, options);
  // varnishncsa misses what comes before it has attached to Varnish's log.
  wait_until("the unit's first lines", [&] {
    varnish.get("/none", {{"Host", "s.example"}});
    return service().metric("edgelink_cdn_log_lines_total") > 0;
  });
  const auto visit = [&](int times) {
    for (int i = 0; i < times; ++i) {
      ASSERT_EQ(varnish
                    .get("/promo", {{"Host", "s.example"},
                                    {"User-Agent", kPhoneAgent},
                                    {"CF-IPCountry", "PT"},
                                    {"Edgelink-Country", "PT"}})
                    .status,
                302);
    }
  };
  visit(5);
  ASSERT_TRUE(eventually([&] { return total() == 5; }));

  service().stop();
  visit(20);
  wait_until("batches that wait", [&] {
    return count_of(run({"sh", "-c", "zcat *.gz"}, {.directory = spool.path()}).out, "\n") >= 20;
  });
  sender->stop();
  service().start();
  sender.emplace(unit, options);
  EXPECT_TRUE(eventually([&] { return total() == 25; }));
  EXPECT_THAT(listed(stats()["countries"]), testing::ContainsRegex("PT=2[45]"));
  sender->stop();
}

TEST_F(LogImport, CountsAFileOnceInAnyWrapping) {
  const std::string log = line() + line() + line({{"CacheCacheStatus", "miss"}});
  EXPECT_EQ(import(gzipped(log)).status, 0);
  EXPECT_THAT(import(log).out, HasSubstr("already imported: 2"));
  EXPECT_EQ(import("\xEF\xBB\xBF" + replaced(log, "\n", "\r\n")).status, 0);
  const Outcome piped = cli({"clicks", "import", "-", "--json"}, log);
  EXPECT_EQ(Json::parse(piped.out)["files"][0]["already_imported"], 2);
  EXPECT_EQ(total(), 2);
}

TEST_F(LogImport, CountsAFileOnceWhenGivenSeveralTimesAtOnce) {
  const std::string path = files.write("cdn.log", line() + line());
  std::vector<std::unique_ptr<Process>> imports(4);
  for (auto& process : imports) {
    process = service().start_cli({"clicks", "import", path, path});
  }
  for (auto& process : imports) {
    EXPECT_EQ(process->wait().status, 0);
  }
  EXPECT_EQ(total(), 2);
}

TEST_F(LogImport, CountsAHitOnceInFilesThatGrowOrOverlap) {
  const std::string a = line();
  const std::string b = line();
  const std::string c = line();
  EXPECT_EQ(import(a + b.substr(0, b.size() - 10)).status, 1);
  EXPECT_EQ(total(), 1);
  EXPECT_EQ(import(a + b).status, 0);
  EXPECT_THAT(import(b + c + c).out, HasSubstr("clicks: 1\n  already imported: 2"));
  // The same request, from a job with other fields.
  import(line() + replaced(a, "ClientCountry", "ClientCity"));
  EXPECT_EQ(total(), 4);
}

TEST_F(LogImport, WithoutIdsCountsALineAsOftenAsAnyOneFileHasIt) {
  const std::string same = line({{"RayID", nullptr}});
  const std::string other = line({{"RayID", nullptr}, {"ClientIP", "192.0.2.1"}});
  import(same + same);
  EXPECT_EQ(total(), 2);
  import(other + same + same + same);
  import(same);
  EXPECT_EQ(total(), 4);
}

TEST_F(LogImport, CountsNothingOfADamagedFile) {
  const std::string model = line({{"RayID", "@"}, {"ClientRequestUserAgent", ""}});
  std::string log;
  for (int i = 0; i < 10'500; ++i) {
    log += replaced(model, "@", std::to_string(i));
  }
  const std::string packed = gzipped(log);
  std::string wrong_checksum = packed;
  wrong_checksum.end()[-6] ^= 1;
  EXPECT_THAT(import(wrong_checksum).err, HasSubstr("damaged"));
  EXPECT_EQ(import(packed.substr(0, packed.size() - 4)).status, 1);
  EXPECT_EQ(total(), 0);
  EXPECT_EQ(import(packed).status, 0);
  EXPECT_EQ(total(), 10'500);
}

TEST_F(LogImport, LeavesOutHitsAsOldAsThoseThatAreForgotten) {
  postgres().sql("CREATE PUBLICATION hits FOR TABLE click_log_hits");
  const auto days_ago = [&](std::int64_t days) {
    return line({{"EdgeStartTimestamp", wall_ms() - days * kDayMinutes * 60'000}});
  };
  const std::string old = days_ago(400);
  const std::string recent = line();
  import(old);
  postgres().sql("UPDATE click_log_hits SET imported_at = now() - interval '31 days'");
  import(recent);
  service();
  ASSERT_TRUE(
      eventually([&] { return postgres().number("SELECT count(*) FROM click_log_hits") == 1; }));
  const Json report = Json::parse(import(old + days_ago(399) + recent, {"--json"}).out)["files"][0];
  EXPECT_EQ(report["too_old"], 1);
  EXPECT_EQ(report["already_imported"], 1);
  EXPECT_EQ(total(), 3);
}

TEST_F(LogImport, FindsEachHostsDomainAndPath) {
  service_options.settings = "domains = ['https://b.example/go']";
  postgres().insert_link({.code = "promo", .url = "https://example.com/", .domain = "b.example"});
  import(line({{"ClientRequestHost", "b.example"}, {"ClientRequestURI", "/go/promo"}}) +
         line({{"ClientRequestHost", "b.example"}}));
  const std::string by_address = line({{"ClientRequestHost", "127.0.0.1:6081"}});
  import(by_address);
  import(by_address, {"--domain", "s.example"});
  EXPECT_EQ(postgres().sql("SELECT domain, clicks FROM click_totals ORDER BY domain"),
            (Rows{{"", "1"}, {"b.example", "1"}}));
}

TEST_F(LogImport, FindsTheLinkThatAnEdgeRedirected) {
  postgres().insert_link("promo&a", "https://example.com/");
  ASSERT_EQ(cli({"domains", "add", "https://b.example", "--ignore-case"}).status, 0);
  postgres().insert_link({.code = "sale", .url = "https://example.com/", .domain = "b.example"});
  import(line({{"ClientRequestURI", "/promo&fbclid=1"}}) +
         line({{"ClientRequestURI", "//./x/../promo&a"}}) +
         line({{"ClientRequestHost", "b.example"}, {"ClientRequestURI", "/SALE"}}));
  for (const char* code : {"promo", "promo&a", "sale"}) {
    EXPECT_EQ(total(code), 1) << code;
  }
}

TEST_F(LogImport, CountsForwardedPathsButNoFallbacks) {
  postgres().sql(R"(
      INSERT INTO links (code, url, forward_path, expires_at) VALUES
          ('docs', 'https://example.com/', true, NULL),
          ('over', 'https://example.com/', false, now() - interval '1h'))");
  std::string log =
      line({{"ClientRequestURI", "/over"}, {"EdgeStartTimestamp", wall_ms() - 7'200'000}});
  for (const char* path : {"/docs/a/b", "/promo/a", "/over"}) {
    log += line({{"ClientRequestURI", path}});
  }
  EXPECT_THAT(import(log).out, HasSubstr("no such link: 2"));
  EXPECT_EQ(postgres().sql("SELECT code, clicks FROM click_totals ORDER BY code"),
            (Rows{{"docs", "1"}, {"over", "1"}}));
}

TEST_F(LogImport, JudgesALateHitByTheLinkAsItWasThen) {
  postgres().sql(R"(
      INSERT INTO links (code, url, forward_path, expires_at) VALUES
          ('docs', 'https://example.com/', true, NULL),
          ('over', 'https://example.com/', false, now() - interval '1h'))");
  ASSERT_EQ(cli({"edit", "docs", "--clear", "forward-path"}).status, 0);
  ASSERT_EQ(cli({"edit", "over", "--clear", "expires"}).status, 0);
  std::string log;
  for (const char* path : {"/docs/a", "/docs/b", "/over"}) {
    for (const std::int64_t time : {wall_ms() - 60'000, wall_ms()}) {
      log += line({{"ClientRequestURI", path}, {"EdgeStartTimestamp", time}});
    }
  }
  import(log);
  EXPECT_EQ(postgres().sql("SELECT code, clicks FROM click_totals ORDER BY code"),
            (Rows{{"docs", "2"}, {"over", "1"}}));
}

TEST_F(LogImport, ALinkGetsNoHitFromBeforeItWasMade) {
  postgres().sql(R"(
      INSERT INTO links (code, url, forward_path, created_at) VALUES
          ('docs', 'https://example.com/', true, DEFAULT),
          ('docs/a', 'https://example.com/', false, now() - interval '1h'),
          ('new', 'https://example.com/', false, now()))");
  import(line({{"ClientRequestURI", "/docs/a"}, {"EdgeStartTimestamp", wall_ms() - 7'200'000}}) +
         line({{"ClientRequestURI", "/docs/a"}}) + line({{"ClientRequestURI", "/new"}}));
  EXPECT_EQ(postgres().sql("SELECT code, clicks FROM click_totals ORDER BY code"),
            (Rows{{"docs", "1"}, {"docs/a", "1"}}));
}

// Waiting the limit out would take 10 seconds, so a check reads it as the import records its hits.
TEST_F(LogImport, LosesItsLocksIfItFreezes) {
  postgres().sql(
      "ALTER TABLE click_log_hits "
      "ADD CHECK (current_setting('idle_in_transaction_session_timeout') = '10s')");
  EXPECT_EQ(import(line()).status, 0);
  EXPECT_EQ(total(), 1);
}

// Hits that were forgotten at a time which is now in the future may really have been counted, if it
// is this clock that is wrong.
TEST_F(LogImport, CountsNothingAgainWhileTheClockIsInDoubt) {
  postgres().sql(
      "UPDATE click_progress SET log_hits_pruned_before = extract(epoch FROM now()) + 86400");
  postgres().sql(
      "INSERT INTO clock_watch (seen_at, believed_at, jumped_at) "
      "VALUES (now(), now() + interval '2d', now())");
  const auto after_a_round = [&] {
    send(promo_batch(1));
    drain();
    return postgres().value(
        "SELECT log_hits_pruned_before > extract(epoch FROM now()) FROM click_progress");
  };
  EXPECT_EQ(after_a_round(), "t");
  EXPECT_THAT(import(line()).out, HasSubstr("too old to tell"));

  postgres().sql("UPDATE clock_watch SET believed_at = now(), jumped_at = NULL");
  EXPECT_EQ(after_a_round(), "f");
}

TEST_F(LogImport, AnImportThatFailedCanBeRepeated) {
  const std::string log = line() + line();
  postgres().sql("ALTER TABLE click_group_days RENAME TO hidden");
  EXPECT_EQ(import(log).status, 1);
  postgres().sql("ALTER TABLE hidden RENAME TO click_group_days");
  EXPECT_EQ(total(), 0);
  EXPECT_EQ(import(log).status, 0);
  EXPECT_EQ(total(), 2);
}

}  // namespace
}  // namespace edgelink::test
