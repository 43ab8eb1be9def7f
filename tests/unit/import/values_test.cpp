#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include "create-service/base/files/csv_writer.hpp"
#include "create-service/base/files/input_stream.hpp"
#include "create-service/base/files/progress.hpp"
#include "tests/unit/settings.hpp"
#include "tools/import/link_namer.hpp"
#include "tools/import/text/cells.hpp"
#include "tools/import/text/dates.hpp"
#include "tools/wiring/service.hpp"

namespace edgelink::test {
namespace {

using ::testing::ElementsAre;
using ::testing::HasSubstr;

// What the last of the cells reads as, after those before it.
std::string date_after(const std::vector<std::string>& cells, DateOrder order = DateOrder::kUnknown,
                       const std::string& zone = {}) {
  try {
    Warnings warnings;
    DateReader reader(order, zone, warnings);
    for (const std::string& cell : cells) {
      reader.observe(cell, 1);
    }
    const std::optional<Time> time = reader.read(cells.back(), 2);
    return time ? format_rfc3339(*time) : "no date";
  } catch (const InputError& error) {
    return error.what();
  }
}

TEST(ImportDates, UsualSpellingsAgree) {
  for (const char* spelling : {"2020-10-26T17:20:40Z",
                               "2020-10-26 17:20:40",
                               "2020-10-26T18:20:40+0100",
                               "2020-10-26 12:20:40.000-05",
                               "2020-10-26T22:50:40+05:30",
                               "2020/10/26 17:20:40 UTC",
                               "26/10/2020 17:20:40",
                               "10/26/2020, 5:20:40 PM",
                               "26.10.2020 17:20:40",
                               "October 26th, 2020 at 5:20:40pm",
                               "26-Oct-20 17:20:40",
                               "Mon, 26 Oct 2020 17:20:40 GMT",
                               "Mon Oct 26 2020 18:20:40 GMT+0100 (Central European Time)",
                               "Mon Oct 26 17:20:40 2020",
                               "2020-10-26 17:20:40 +0000 UTC",
                               "26/Oct/2020:17:20:40 +0000",
                               "Mon Oct 26 12:20:40 -0500 2020",
                               "5:20:40 PM - 26 Oct 2020",
                               "20201026T172040Z",
                               "20201026T182040+0100",
                               "2020-10-26 5:20:40 p.m.",
                               "2020-10-26 19:20:40 GMT+2",
                               "1603732840",
                               "1603732840000",
                               "44130.72268519",
                               "'2020-10-26 17:20:40"}) {
    EXPECT_EQ(date_after({spelling}), "2020-10-26T17:20:40Z") << spelling;
  }
  EXPECT_EQ(date_after({"20201026"}), "2020-10-26T00:00:00Z");
  EXPECT_EQ(date_after({"Oct 26, 2020 12:05 AM"}), "2020-10-26T00:05:00Z");
}

TEST(ImportDates, NonsenseIsNoDate) {
  for (const char* spelling : {"2023-02-29", "2020-13-01", "31/31/2020", "2020-10", "2020", "soon",
                               "1.6E+09", "2020-10-26 25:00", "2020-10-26 17:20 CST", "########",
                               "31-Dec-99", "2020-10-26 17:20 PM", "9999-12-31T23:00:00-05:00"}) {
    EXPECT_EQ(date_after({spelling}), "no date") << spelling;
  }
}

TEST(ImportDates, DayAndMonthAreNeverGuessed) {
  EXPECT_THAT(date_after({"01/02/2024"}), HasSubstr("--date-order"));
  EXPECT_THAT(date_after({"24/01/02"}), HasSubstr("--date-order"));
  EXPECT_THAT(date_after({"13/01/2024", "01/13/2024"}), HasSubstr("the other way round"));
  EXPECT_EQ(date_after({"13/01/2024", "01/02/2024"}), "2024-02-01T00:00:00Z");
  EXPECT_EQ(date_after({"01/13/2024", "01/02/2024"}), "2024-01-02T00:00:00Z");
  EXPECT_EQ(date_after({"02/02/2024"}), "2024-02-02T00:00:00Z");
  EXPECT_EQ(date_after({"24/01/02"}, DateOrder::kYearFirst), "2024-01-02T00:00:00Z");
  EXPECT_EQ(date_after({"1/2/24"}, DateOrder::kMonthFirst), "2024-01-02T00:00:00Z");
  EXPECT_EQ(date_after({"13/01/2024"}, DateOrder::kMonthFirst), "no date");
}

TEST(ImportDates, AZoneAppliesOnlyWhereNoneIsWritten) {
  const auto in_zone = [](const char* cell, const char* zone) {
    return date_after({cell}, DateOrder::kUnknown, zone);
  };
  EXPECT_EQ(in_zone("2024-07-01 12:00", "Europe/Berlin"), "2024-07-01T10:00:00Z");
  EXPECT_EQ(in_zone("2024-10-27 02:30", "Europe/Berlin"), "2024-10-27T00:30:00Z");
  EXPECT_EQ(in_zone("2024-07-01 12:00", "-03:30"), "2024-07-01T15:30:00Z");
  EXPECT_EQ(in_zone("2024-07-01 12:00Z", "Asia/Tokyo"), "2024-07-01T12:00:00Z");
  EXPECT_THAT(in_zone("2024-07-01", "Europe/Nowhere"), HasSubstr("unknown"));
  EXPECT_THAT(in_zone("2024-07-01", "BST"), HasSubstr("unknown"));
}

TEST(ImportCells, CountsAreWholeNumbers) {
  for (const char* spelling :
       {"1234", "1,234", "1.234", "1 234", "1'234", "1234.0", "1.234,00", "1.234E+03"}) {
    EXPECT_EQ(parse_count(spelling), 1234) << spelling;
  }
  for (const char* spelling : {"12.5", "-1", "1,23", "1.2k", "NaN", "inf", "1e300", "0.123"}) {
    EXPECT_EQ(parse_count(spelling), std::nullopt) << spelling;
  }
}

TEST(ImportCells, ListsAndGuards) {
  EXPECT_THAT(parse_list("a, b,,a", ","), ElementsAre("a", "b"));
  EXPECT_THAT(parse_list("a, b|c", ","), ElementsAre("a, b", "c"));
  EXPECT_THAT(parse_list(R"(["a|b",{"name":"c"}])", ","), ElementsAre("a|b", "c"));
  EXPECT_EQ(unguarded_cell("\u00A0=\"007\" "), "007");
  EXPECT_EQ(tidy_text(" e\u0301\r\nx "), "é\nx");
  EXPECT_TRUE(has_separate_accents("cafe\u0301"));
  EXPECT_FALSE(has_separate_accents("café"));
}

TEST(ImportNames, FollowDomainsAndTheirPrefixes) {
  const Domains domains(
      parse_settings("base_url = 'https://s.example'\ndomains = ['https://go.example/r']"));
  Warnings warnings;
  const auto named = [&](const char* domain, const char* code, const char* link,
                         const std::vector<std::string>& rules = {}) {
    SourceRow row;
    row[Field::kDomain] = domain;
    row[Field::kCode] = code;
    row[Field::kShortLink] = link;
    const LinkName name = LinkNamer(domains, rules, warnings).names_in(row).at(0);
    return name.fault.empty() ? joined({name.domain, name.code}) : name.fault;
  };
  EXPECT_EQ(named("", "", "HTTPS://S.example:443/a%C3%A9/"), "/aé");
  EXPECT_EQ(named("", "", "go.example/r/x"), "go.example/x");
  EXPECT_EQ(named("", "r/x", "https://go.example/r/x"), "go.example/x");
  EXPECT_EQ(named("go.example", "r/x", ""), "go.example/r/x");
  EXPECT_THAT(named("", "7", "https://s.example/007"), HasSubstr("disagrees"));
  EXPECT_THAT(named("3", "x", ""), HasSubstr("--domain 3=NEW"));
  EXPECT_EQ(named("3", "x", "", {"3=go.example"}), "go.example/x");
  EXPECT_EQ(named("", "", "old.example/x", {"go.example", "old.example=default"}), "/x");
  EXPECT_TRUE(warnings.said.empty());
  EXPECT_EQ(named("", "", "old.example/x"), "/x");
  EXPECT_THAT(warnings.said, ElementsAre(HasSubstr("--domain old.example=NEW")));
  EXPECT_EQ(named("", "a.pdf/x", ""), "/a.pdf/x");
  EXPECT_THAT(warnings.said.back(), HasSubstr("seems to start with a host"));
}

TEST(ImportWarnings, ManyOfOneKindHideNoOther) {
  Warnings warnings;
  for (int i = 0; i < 100; ++i) {
    warnings.say({"domain", std::to_string(i)}, "a domain");
  }
  warnings.say({"time zone"}, "a zone");
  const std::vector<std::string>& told = warnings.said;
  ASSERT_EQ(told.size(), Warnings::kMaxSubjectsPerKind + 2);
  EXPECT_THAT(told.end()[-2], HasSubstr("No more"));
  EXPECT_EQ(told.back(), "a zone");
}

TEST(CsvWriter, QuotesAndGuards) {
  std::string csv;
  CsvWriter(csv).row({"plain", "a,b", "say \"hi\"", "=1+1", " @x", "'q", "\tx", "12"});
  EXPECT_EQ(csv, "plain,\"a,b\",\"say \"\"hi\"\"\",'=1+1,\"' @x\",''q,\"'\tx\",12\r\n");
}

TEST(CsvWriter, GuardsTextThatASpreadsheetWouldConvert) {
  std::string csv;
  CsvWriter(csv).text_cell("007").text_cell("Mar-3").text_cell("TRUE").text_cell("march");
  EXPECT_EQ(csv, "'007,'Mar-3,'TRUE,march");
}

TEST(Progress, ShowsRateAndTimeLeft) {
  EXPECT_EQ(progress_text("rows", 1000, 0.25, 2),
            "[#####---------------]  25%  1,000 rows  500/s  0:06 left");
  EXPECT_EQ(progress_text("rows", 1234567, std::nullopt, 1), "1,234,567 rows  1,234,567/s");
}

}  // namespace
}  // namespace edgelink::test
