#include "tools/commands/link_options.hpp"

#include <cstdio>

#include "common/link_record.hpp"
#include "common/text.hpp"
#include "create-service/links/link_fields.hpp"

namespace edgelink {
namespace {

// "os=ios,android country=DE https://example.com/"
Rule rule_in(std::string_view text) {
  Rule rule;
  std::string_view word = take_word(text);
  for (; !text.empty(); word = take_word(text)) {
    const std::string_view name = take_until(word, '=');
    if (const auto share = parse_number<std::int64_t>(word); share && name == "percent") {
      rule.percent = share;
      continue;
    }
    const auto* condition = std::ranges::find_if(
        kRuleConditions, [&](const auto& known) { return known.first == name; });
    if (condition == kRuleConditions.end() || word.empty()) {
      throw UsageError(
          "--rule takes conditions on os, device, country, language or percent, and then a URL: "
          "'os=ios "
          "country=DE,AT https://example.com/'");
    }
    while (!word.empty()) {
      (rule.*condition->second).emplace_back(take_until(word, ','));
    }
  }
  rule.url = word;
  return rule;
}

}  // namespace

std::vector<Option> link_options() {
  return {
      {.name = "--starts",
       .value = "WHEN",
       .help = "When it starts to redirect: an RFC 3339 time, or a duration from now such as 2h."},
      {.name = "--expires",
       .value = "WHEN",
       .help = "An RFC 3339 time, or a duration from now such as 30d."},
      {.name = "--expired-url", .value = "URL", .help = "Where it leads once it has expired."},
      {.name = "--status",
       .value = "STATUS",
       .help = "The redirect's status.",
       .choices = {"301", "302", "307", "308"}},
      {.name = "--cdn-ttl", .value = "SECONDS", .help = "How long a CDN may keep the redirect."},
      {.name = "--forward-query", .help = "Pass the visitor's query string on."},
      {.name = "--forward-path", .help = "Lead /CODE/more/path to the target plus /more/path."},
      {.name = "--query-merge",
       .value = "HOW",
       .help = "With --forward-query: whether a forwarded parameter follows the target's own of "
               "that name, or replaces it.",
       .choices = {"append", "replace"}},
      {.name = "--rule",
       .value = "RULE",
       .help = "Another target for some visitors, such as 'os=ios country=DE,AT "
               "https://example.com/' or 'percent=20 https://example.com/b'. The first rule that "
               "holds wins.",
       .repeats = true},
      {.name = "--title", .value = "TEXT", .help = "A title."},
      {.name = "--tag", .value = "TAG", .help = "A tag.", .repeats = true}};
}

LinkEdit link_options_in(const Arguments& arguments) {
  LinkEdit edit;
  if (arguments.has("--starts"))
    edit.starts_at.emplace(arguments.optional_time_from_now("--starts"));
  if (arguments.has("--expires"))
    edit.expires_at.emplace(arguments.optional_time_from_now("--expires"));
  if (arguments.has("--status")) edit.status.emplace(arguments.integer("--status", 301, 308));
  if (arguments.has("--cdn-ttl"))
    edit.cdn_ttl.emplace(arguments.integer("--cdn-ttl", 0, kMaxCdnTtl));
  if (arguments.has("--forward-query")) edit.forward_query = true;
  if (arguments.has("--forward-path")) edit.forward_path = true;
  if (arguments.has("--expired-url"))
    edit.expired_url.emplace(arguments.optional_text("--expired-url"));
  if (arguments.has("--query-merge"))
    edit.replace_query = replaces_query(arguments.text("--query-merge"));
  if (arguments.has("--rule"))
    std::ranges::transform(arguments.list("--rule"), std::back_inserter(edit.rules.emplace()),
                           rule_in);
  if (arguments.has("--title")) edit.title.emplace(arguments.optional_text("--title"));
  if (arguments.has("--tag")) edit.tags = arguments.list("--tag");
  return edit;
}

void warn_of_idle_options(const Arguments& arguments, const Link& link) {
  if (!arguments.has("--query-merge") || link.forward_query) return;
  std::fputs(
      "warning: the link forwards no query, so --query-merge does nothing. Add --forward-query\n",
      stderr);
}

}  // namespace edgelink
