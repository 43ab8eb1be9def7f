#include <string>

#include "tests/system/abuse/abuse_test.hpp"

namespace edgelink::test {
namespace {

using ::testing::HasSubstr;

class Blocklisting : public AbuseTest {
 protected:
  Blocklisting() {
    service_options.settings = "abuse.blocklists = ['" + write_list("old.example\n") + "']";
  }

  std::string write_list(const std::string& contents) {
    return files.write("threats.txt", contents);
  }

  void wait_for_scans() {
    wait_until("scans to end", [&] {
      return postgres().number(
                 "SELECT count(*) FROM recheck_progress WHERE blocklist_digest <> 0 AND "
                 "scan_passes = 0") == 1;
    });
  }

  double scanned() { return service().metric(R"(edgelink_rechecked_links_total{pass="all"})"); }
};

TEST_F(Blocklisting, ANewEntryRefusesNewLinksAndDisablesOldOnesWithoutAScan) {
  const std::string code = api().create("https://www.new.example/page");
  insert_old_links("file", 3, "'https://files.example/' || i");
  EXPECT_EQ(edge().get("/" + code).status, 302);
  wait_for_scans();
  const double scanned_at_start = scanned();

  write_list("0.0.0.0 new.example\n\"7\",\"2030-01-01\",\"http://files.example/2\",\"online\"\n");
  ASSERT_TRUE(eventually([&] { return edge().get("/" + code).status == 410; }));
  EXPECT_EQ(api().get("/api/links/" + code).json()["disabled_reason"], "listed in threats.txt");
  EXPECT_EQ(disabled_by("file2"), "blocklist");
  EXPECT_EQ(disabled_count(), 2);
  EXPECT_EQ(try_create("https://new.example/").status, 400);
  EXPECT_EQ(try_create("https://old.example/").status, 201);
  EXPECT_TRUE(eventually([&] { return service().metric("edgelink_blocklist_entries") == 2; }));
  wait_for_scans();
  EXPECT_EQ(scanned(), scanned_at_start);

  write_list("<html>\n");
  ASSERT_TRUE(eventually([&] { return service().metric("edgelink_blocklist_failing") == 1; }));
  EXPECT_EQ(try_create("https://new.example/").status, 400);
}

TEST_F(Blocklisting, OneCommandRestoresWhatAnEntryDisabled) {
  service();
  insert_old_links("a", 4, "'https://wrong.example/' || i");
  insert_old_links("b", 1, "'https://other.example/'");
  postgres().disable_link("a4");
  write_list("||wrong.example^$all\nother.example\n");
  ASSERT_TRUE(eventually([&] { return disabled_count() == 5; }));
  write_list("https://wrong.example/3\n");
  ASSERT_TRUE(eventually([&] { return try_create("https://wrong.example/").status == 201; }));
  EXPECT_EQ(cli({"blocklist", "restore", "||wrong.example^$all"}).out,
            "Restored 2 links.\nA blocklist or a block keeps 1 link disabled.\n");
  EXPECT_EQ(postgres().value("SELECT string_agg(code, ' ' ORDER BY code) FROM links "
                             "WHERE disabled_at IS NOT NULL"),
            "a3 a4 b1");
}

TEST_F(Blocklisting, NoPathIsForwardedToAListedPage) {
  const Json forwards{{"forward_path", true}};
  const std::string site = "https://sites.example/";
  const std::string open = api().create(site, forwards);
  const std::string plain = api().create(site);
  const std::string beside =
      api().create(site + "u/ann", {{"forward_path", true}, {"expired_url", site}});
  write_list(site + "u/phish\n");
  ASSERT_TRUE(eventually([&] { return disabled_by(open) == "blocklist"; }));
  EXPECT_EQ(disabled_count(), 1);

  EXPECT_EQ(api().post("/api/links", {{"url", site + "u"}, {"forward_path", true}}).json()["code"],
            "blocklisted");
  EXPECT_EQ(api().patch("/api/links/" + plain, forwards).json()["field"], "forward_path");
  const Json rule{{"when", {{"percent", 5}}}, {"url", site}};
  EXPECT_EQ(api().patch("/api/links/" + beside, {{"rules", Json::array({rule})}}).json()["field"],
            "forward_path");
  EXPECT_EQ(api().patch("/api/links/" + beside, {{"status", 307}}).status, 200);
  cli({"import", files.write("in.csv", "code,url,forward_path\nin," + site + ",true\n")});
  EXPECT_THAT(read_file(files.path("in.csv.rejects.csv")), HasSubstr("forward_path would lead to"));

  write_list("old.example\n");
  EXPECT_EQ(cli({"blocklist", "restore", site + "u/phish"}).out, "Restored 1 link.\n");
}

TEST_F(Blocklisting, FallbacksAreHeldAgainstListsAndBlocksToo) {
  const std::string code =
      api().create("https://example.com/", {{"expired_url", "https://listed.example/"}});
  ASSERT_EQ(
      cli({"domains", "add", "https://go.example", "--root-url", "https://listed.example/",
           "--not-found-url", "https://blocked.example/", "--expired-url", "https://example.com/"})
          .status,
      0);
  const auto fallbacks = [&] {
    return postgres().value(
        "SELECT concat_ws(' ', root_url, not_found_url, expired_url) FROM domains WHERE key <> ''");
  };
  ASSERT_EQ(cli({"block", "host", "blocked.example"}).status, 0);
  EXPECT_EQ(fallbacks(), "https://listed.example/ https://example.com/");
  write_list("listed.example\n");
  EXPECT_TRUE(eventually(
      [&] { return fallbacks() == "https://example.com/" && disabled_by(code) == "blocklist"; }));
}

TEST_F(Blocklisting, ManyNewEntriesOrAChangeWhileStoppedScanEveryLink) {
  service();
  wait_for_scans();
  insert_old_links("a", 4500, "'https://h' || i || '.example/'");
  std::string many;
  for (int i = 4001; i <= 15'000; ++i) {
    many += "h" + std::to_string(i) + ".example\n";
  }
  write_list(many);
  ASSERT_TRUE(eventually([&] { return disabled_count() == 500; }));
  wait_for_scans();

  service().stop();
  write_list(many + "h999.example\n");
  service().start();
  ASSERT_TRUE(eventually([&] { return disabled_by("a999") == "blocklist"; }));
  EXPECT_EQ(disabled_count(), 501);
}

TEST_F(Blocklisting, AMissingFileStopsTheStart) {
  service_options.settings = "abuse.blocklists = ['" + files.path("absent.txt") + "']";
  const Outcome outcome = cli({"serve"});
  EXPECT_NE(outcome.status, 0);
  EXPECT_THAT(outcome.err, HasSubstr("absent.txt"));
}

TEST_F(Blocklisting, ShowPrintsWhatIsRead) {
  const Outcome outcome = cli({"blocklist", "show", "-"}, "A.example\nhttp://b.example/x\noops\n");
  EXPECT_EQ(outcome.out, "a.example\nb.example/x\n");
  EXPECT_THAT(outcome.err, HasSubstr("line 3 is not a domain name"));
  EXPECT_EQ(outcome.status, 1);
}

}  // namespace
}  // namespace edgelink::test
