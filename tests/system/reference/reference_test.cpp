#include "tests/harness/stack.hpp"

namespace edgelink::test {
namespace {

using ::testing::HasSubstr;

std::string reference(const std::string& kind) {
  return run_ok({program_path(), "reference", kind});
}

// The name that follows each occurrence of `before`.
std::vector<std::string> names_after(const std::string& text, const std::string& before) {
  std::vector<std::string> names;
  for (std::size_t at = 0; (at = text.find(before, at)) != std::string::npos;) {
    at += before.size();
    names.push_back(
        text.substr(at, text.find_first_not_of("abcdefghijklmnopqrstuvwxyz0123456789_", at) - at));
  }
  return names;
}

TEST(Reference, HasEverySettingCommandAndServiceMetric) {
  for (const auto& [page, kind] :
       Environment{{"settings", "settings"}, {"cli", "commands"}, {"monitoring", "metrics"}}) {
    const std::string block =
        "<!-- reference:" + kind + " -->\n" + reference(kind) + "<!-- /reference -->";
    EXPECT_TRUE(contains(read_file(source_path("docs/reference/" + page + ".md")), block))
        << "docs/reference/" << page << ".md is out of date: run scripts/update-references";
  }
}

TEST(Reference, HasEveryEdgeMetricAndAlert) {
  const std::string page = read_file(source_path("docs/reference/monitoring.md"));
  const auto metrics =
      names_after(Edge({.postgres = conninfo_for(free_port())}).metrics(), "# TYPE ");
  ASSERT_GT(metrics.size(), 10U);
  for (const std::string& metric : metrics) {
    EXPECT_TRUE(contains(page, "| `" + metric + "` |"))
        << "docs/reference/monitoring.md lacks " << metric;
  }
  for (const std::string& line : lines_of(read_file(source_path("config/prometheus/alerts.yml")))) {
    if (!contains(line, "- alert: ")) continue;
    EXPECT_TRUE(contains(page, "| `" + line.substr(line.rfind(' ') + 1) + "` |"))
        << "docs/reference/monitoring.md lacks" << line;
  }
}

TEST(Reference, HasEveryDirectiveAndVariable) {
  const std::string page = read_file(source_path("docs/reference/directives.md"));
  const auto documented = names_after(page, "`edgelink");
  const auto directives =
      names_after(read_file(source_path("nginx-module/http/directives.cpp")), "\"edgelink");
  ASSERT_GT(directives.size(), 20U);
  for (const std::string& name : directives) {
    EXPECT_THAT(documented, ::testing::Contains(name))
        << "docs/reference/directives.md lacks edgelink" << name;
  }
  const auto variables =
      names_after(read_file(source_path("nginx-module/http/variables.cpp")), "\"edgelink");
  ASSERT_FALSE(variables.empty());
  EXPECT_THAT(names_after(page, "`$edgelink"), ::testing::IsSupersetOf(variables));
}

TEST(Reference, TheManPageRendersWithoutWarnings) {
  const Outcome shown = run({"man", "--warnings", "-l", "-"},
                            {.environment = {{"MANWIDTH", "120"}}, .input = reference("man")});
  EXPECT_EQ(shown.err, "");
  EXPECT_THAT(shown.out, HasSubstr("edgelink keys add [OPTIONS] OWNER"));
  EXPECT_THAT(shown.out, HasSubstr("--rate RATE"));
}

TEST(Reference, BashCompletesCommandsOptionsAndChoices) {
  const std::string script = reference("bash");
  const auto completed = [&](const std::string& words) {
    return run_ok(
        {"bash"},
        {.input =
             script + "COMP_WORDS=(edgelink " + words +
             "); COMP_CWORD=$((${#COMP_WORDS[@]} - 1)); _edgelink; echo -n \"${COMPREPLY[*]}\""});
  };
  EXPECT_EQ(completed("mig"), "migrate");
  EXPECT_EQ(completed("--config keys.toml keys ''"), "add list revoke set");
  EXPECT_EQ(completed("keys add blog --r"), "--rate");
  EXPECT_EQ(completed("list --state d"), "disabled");
  EXPECT_EQ(completed("list --state = d"), "disabled");
  EXPECT_EQ(completed("list --state ="), completed("list --state ''"));
  EXPECT_EQ(completed("reference z"), "zsh");
  EXPECT_EQ(completed("keys --config ''"), "");
}

}  // namespace
}  // namespace edgelink::test
