#include <gmock/gmock.h>

#include "create-service/base/backoff.hpp"
#include "create-service/cdn/cdns.hpp"
#include "tests/unit/settings.hpp"
#include "tools/wiring/service.hpp"

namespace edgelink {
namespace {

// Nothing here sends a request.
std::vector<Cdn> cdns_in(const std::string& toml) {
  Service service(
      parse_settings("base_url = 'https://s.example'\ndomains = ['https://b.example']\n" + toml));
  return service.cdns().all;
}

std::string purge_url(const Cdn& cdn) {
  return cdn.vendor->purge_request(cdn.account, {.tags = {"a"}}).url;
}

TEST(CdnSettings, GiveEachVarnishNodeAQueueOfItsOwn) {
  const auto cdns = cdns_in(R"([[cdn]]
      kind = 'varnish'
      nodes = ['http://one.example:6081/', 'http://[::1]:6081']
      domains = ['S.example', 'b.example'])");
  ASSERT_EQ(cdns.size(), 2U);
  EXPECT_EQ(cdns[0].name, "varnish@one.example:6081");
  EXPECT_EQ(purge_url(cdns[1]), "http://[::1]:6081/");
  EXPECT_THAT(cdns[1].domains, ::testing::ElementsAre("", "b.example"));
}

TEST(CdnSettings, DefaultToEachVendorsApi) {
  const auto url = [](const std::string& fields) {
    return purge_url(cdns_in("[[cdn]]\nid = 'ID'\n" + fields).at(0));
  };
  EXPECT_EQ(url("kind = 'cloudflare'\ntoken = 't'"),
            "https://api.cloudflare.com/client/v4/zones/ID/purge_cache");
  EXPECT_EQ(url("kind = 'fastly'\ntoken = 't'"), "https://api.fastly.com/service/ID/purge");
  EXPECT_EQ(url("kind = 'bunny'\ntoken = 't'"), "https://api.bunny.net/pullzone/ID/purgeCache");
  EXPECT_EQ(url("kind = 'cloudfront'\naccess_key_id = 'k'\nsecret = 's'"),
            "https://cloudfront.amazonaws.com/2020-05-31/distribution/ID/invalidation");
}

TEST(CdnSettings, NameTheirFaults) {
  const std::string fastly = "[[cdn]]\nkind = 'fastly'\nid = 'x'\ntoken = 't'\n";
  const std::pair<std::string, std::string> cases[] = {
      {"[[cdn]]\nkind = 'fastly'\nid = 'x'", "is required for kind \"fastly\""},
      {"[[cdn]]\nkind = 'varnish'", "is required for kind \"varnish\""},
      {"[[cdn]]\nkind = 'varnish'\nnodes = ['cache:6081']", "must be an http://"},
      {"[[cdn]]\nkind = 'varnish'\nnodes = ['http://u:p@cache']", "with nothing more"},
      {"[[cdn]]\nkind = 'bunny'\nid = '1/2'\ntoken = 't'", "at most 64 letters"},
      {"[[cdn]]\nkind = 'bunny'\nid = '1'\ntoken = 'Bearer t'", "without spaces"},
      {"[purge]\nwebhook = 'ftp://hook.example'", "must be an http://"},
      {fastly + "secret = 's'", "has no meaning"},
      {fastly + "batch = 257", "at most 256"},
      {fastly + "rate = 'fast'", "must be like"},
      {fastly + "domains = ['c example/']", "must list host names"},
      {fastly + "ca_file = '/no/such/file'", "cannot be read"},
      {fastly + "proof = false", "only for a webhook"},
      {fastly + fastly, "another named fastly"}};
  for (const auto& fault : cases) {
    EXPECT_THAT([&] { cdns_in(fault.first); },
                ::testing::ThrowsMessage<BadSetting>(::testing::HasSubstr(fault.second)))
        << fault.first;
  }
}

TEST(PurgeAllowance, KeepsAQuarterOfTheCallsForEachHigherPriority) {
  const Vendor vendor{.rate_counts_calls = true};
  const Cdn cdn{.vendor = &vendor, .rate = *parse_rate("12/120s")};
  for (const auto& [priority, emptiest] : {std::pair{0, 110}, {1, 80}, {2, 50}}) {
    EXPECT_EQ(cdn.allowed_tags(emptiest, priority, 1, 100), 100U) << "the others ride along";
    EXPECT_EQ(cdn.allowed_tags(emptiest + 1, priority, 1, 100), 0U);
  }
  EXPECT_EQ(cdn.refill_seconds(100), 10);
}

TEST(PurgeAllowance, CountsTagsAndAlwaysPassesSomeOnceFull) {
  const Vendor vendor;
  const auto at = [&](const char* rate) {
    return Cdn{.vendor = &vendor, .rate = *parse_rate(rate)};
  };
  EXPECT_EQ(at("150/150s").allowed_tags(0, 2, 150, 150), 75U);
  EXPECT_EQ(at("150/150s").allowed_tags(0, 0, 256, 256), 150U);
  EXPECT_EQ(at("150/150s").allowed_tags(147, 0, 3, 150), 3U);
  EXPECT_EQ(at("150/150s").allowed_tags(148, 0, 3, 150), 0U);
  EXPECT_EQ(at("1/h").allowed_tags(0, 2, 5, 5), 1U);
  EXPECT_EQ(at("unlimited").allowed_tags(0, 2, 5, 5), 5U);
}

TEST(Backoff, DoublesWithJitterUpToItsLimit) {
  const Duration first(250);
  const Duration longest(15'000);
  std::vector<Duration> late;
  for (int failures = 7; failures < 200; ++failures) {
    late.push_back(jittered_backoff(failures, first, longest));
  }
  using namespace ::testing;
  EXPECT_THAT(jittered_backoff(3, first, longest), AllOf(Ge(Duration(500)), Le(Duration(1000))));
  EXPECT_THAT(late, Each(AllOf(Ge(longest / 2), Le(longest))));
  EXPECT_THAT(late, Contains(Ne(late.front())));
}

}  // namespace
}  // namespace edgelink
