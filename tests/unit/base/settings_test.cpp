#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <set>

#include "create-service/base/metrics.hpp"
#include "create-service/base/settings.hpp"
#include "tests/harness/files.hpp"
#include "tests/unit/settings.hpp"
#include "tools/commands/commands.hpp"

namespace edgelink {
namespace {

using ::testing::HasSubstr;
using ::testing::Not;

std::string refusal_of(const std::string& toml) {
  try {
    parse_settings(toml);
  } catch (const BadSetting& error) {
    return error.what();
  }
  return "accepted";
}

TEST(Settings, HaveDefaultsAndTypes) {
  const Settings settings = parse_settings(
      "workers = 3\nlog_requests = true\nclient_timeout = '2m'\ntrusted_proxies = ['::1']");
  EXPECT_EQ(settings.integer("workers"), 3);
  EXPECT_TRUE(settings.boolean("log_requests"));
  EXPECT_EQ(settings.duration("client_timeout"), std::chrono::minutes(2));
  EXPECT_THAT(settings.text_list("trusted_proxies"), ::testing::ElementsAre("::1"));
  EXPECT_EQ(settings.text("listen"), "127.0.0.1:8081");
  EXPECT_TRUE(settings.is_set("workers"));
  EXPECT_FALSE(settings.is_set("listen"));
  EXPECT_THROW(settings.text("undeclared"), std::logic_error);
}

TEST(Settings, RefusalsNameTheLineTheKeyAndTheCause) {
  EXPECT_THAT(refusal_of("\nworker = 3"), HasSubstr(":2: worker is not a setting"));
  EXPECT_THAT(refusal_of("[purge]\nspeed = 3"), HasSubstr(":2: purge.speed is not a setting"));
  EXPECT_THAT(refusal_of("[nothing]"), HasSubstr("nothing is not a setting"));
  EXPECT_THAT(refusal_of("listen_file = 'x'"), HasSubstr("listen_file is not a setting"));
  for (const char* workers : {"0", "257", "'3'", "3.0", "true", "[3]"}) {
    EXPECT_THAT(refusal_of(std::string("workers = ") + workers),
                HasSubstr("workers must be a whole number from 1 to 256"));
  }
  EXPECT_THAT(refusal_of("client_timeout = 5"), HasSubstr("such as \"250ms\""));
  EXPECT_THAT(refusal_of("client_timeout = '1ms'"), HasSubstr("of at least 100ms"));
  EXPECT_THAT(refusal_of("log_level = 'loud'"), HasSubstr("one of \"debug\""));
  EXPECT_THAT(refusal_of("trusted_proxies = [1]"), HasSubstr("a list of strings"));
  EXPECT_THAT(refusal_of("listen = "), HasSubstr(":1: not valid TOML"));
}

TEST(Settings, TablesAreCheckedLikeTheRest) {
  EXPECT_THAT(refusal_of("[[cdn]]\ncolour = 'red'"), HasSubstr(":2: colour is not a setting"));
  EXPECT_THAT(refusal_of("[[cdn]]"), HasSubstr("is required"));
  EXPECT_THAT(refusal_of("cdn = 'x'"), HasSubstr("[[cdn]]"));
}

TEST(Settings, SecretsComeFromFilesAndAreNeverQuoted) {
  const test::TempDir directory;
  const std::string from_file = "postgres_file = '" + directory.write("secret", "user=a\n") + "'\n";
  EXPECT_EQ(parse_settings(from_file).text("postgres"), "user=a");
  EXPECT_THAT(refusal_of(from_file + "postgres = 'b'"), HasSubstr("both as a value and as a file"));
  EXPECT_THAT(refusal_of("postgres_file = '" + directory.path("none") + "'"),
              HasSubstr("cannot read"));
  for (const char* toml : {"postgres = hunter2", "postgres = \"hunter2", "postgres = ['hunter2']",
                           "postgres = thunter2", "postgres = 12hunter2"}) {
    EXPECT_THAT(refusal_of(toml), ::testing::AllOf(HasSubstr(":1: "), Not(HasSubstr("hun"))));
  }
}

TEST(Settings, RefuseAKeyOfEndlessParts) {
  std::string key = "a";
  for (int part = 0; part < 200'000; ++part) {
    key += ".a";
  }
  EXPECT_THAT(refusal_of(key + " = 1"), HasSubstr("dots"));
  EXPECT_THAT(refusal_of("[" + key + "]"), HasSubstr("dots"));
  EXPECT_EQ(refusal_of("postgres = '" + key + "'\n# it's " + key), "accepted");
}

TEST(Settings, TheSampleLoads) {
  const std::string sample = test::read_file(test::source_path("config/edgelink.toml"));
  EXPECT_TRUE(parse_settings(sample).is_set("base_url"));
}

void expect_well_declared(const Setting& setting) {
  EXPECT_TRUE(setting.help.ends_with('.')) << setting.name;
  if (!setting.fallback.empty() && setting.type != SettingType::kTextList) {
    EXPECT_TRUE(accepts(setting, setting.fallback)) << setting.name;
  }
  for (const Setting& field : setting.fields) {
    expect_well_declared(field);
  }
}

TEST(Declarations, AreDescribedDistinctAndValid) {
  std::set<std::string> names;

  for (const Setting& setting : all_settings()) {
    expect_well_declared(setting);
    EXPECT_TRUE(names.insert(variable_name(setting.name)).second) << setting.name;
  }
  for (const Command& command : all_commands()) {
    EXPECT_TRUE(command.summary.ends_with('.')) << command.name;
    EXPECT_TRUE(names.emplace(command.name).second) << command.name;
  }
  for (const auto& [name, metric] : all_metrics()) {
    EXPECT_TRUE(name.starts_with("edgelink_")) << name;
  }
}

}  // namespace
}  // namespace edgelink
