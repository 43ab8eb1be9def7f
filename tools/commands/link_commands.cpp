#include <fmt/format.h>

#include <cstdio>
#include <iterator>

#include "common/link_record.hpp"
#include "common/text.hpp"
#include "create-service/base/files/progress.hpp"
#include "create-service/base/json.hpp"
#include "create-service/clicks/link_search.hpp"
#include "create-service/keys/keys.hpp"
#include "create-service/links/create/code_generator.hpp"
#include "create-service/links/link_fields.hpp"
#include "create-service/links/link_json.hpp"
#include "tools/commands/commands.hpp"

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
          "'os=ios country=DE,AT https://example.com/'");
    }
    while (!word.empty()) {
      (rule.*condition->second).emplace_back(take_until(word, ','));
    }
  }
  rule.url = word;
  return rule;
}

using Table = std::vector<std::vector<std::string>>;

constexpr std::int64_t kMaxListedLinks = 10'000;

std::string cell_text(const Json& value) {
  if (value.is_null()) return {};
  return value.is_string() ? value.get<std::string>() : json_text(value);
}

void run_create(Service& service, const Arguments& arguments) {
  check_owner_name(arguments.text("--owner"));
  const LinkEdit given = link_options_in(arguments);
  const LinkDraft draft{.url = arguments.text("URL"),
                        .alias = arguments.optional_text("--alias"),
                        .domain = arguments.text("--domain"),
                        .expires_at = given.expires_at.value_or(std::nullopt),
                        .status = given.status.value_or(std::nullopt),
                        .cdn_ttl = given.cdn_ttl.value_or(std::nullopt),
                        .forward_query = given.forward_query.has_value(),
                        .title = given.title.value_or(std::nullopt),
                        .tags = arguments.list("--tag"),
                        .length = arguments.optional_integer("--length", kMinGeneratedCodeLength,
                                                             kMaxGeneratedCodeLength),
                        .reuse = arguments.has("--reuse"),
                        .starts_at = given.starts_at.value_or(std::nullopt),
                        .rules = given.rules.value_or(std::vector<Rule>()),
                        .replace_query = given.replace_query.value_or(false),
                        .expired_url = given.expired_url.value_or(std::nullopt),
                        .forward_path = given.forward_path.has_value()};
  const Link link =
      service.link_creator().create(draft, operator_caller(arguments.text("--owner")));
  warn_of_idle_options(arguments, link);
  if (arguments.has("--json")) {
    print_json(link_json(link, service.domains()));
  } else {
    print_table({{service.domains().short_url(link.key())}});
  }
}

// "2030-01-31T12:00:00Z edited by ads: a typo", and then a line for each field that changed.
std::vector<std::string> history_lines(const Json& item) {
  const std::string action = cell_text(item["action"]);
  const std::string done =
      action == "transfer" ? "handed over" : action + (action.ends_with('e') ? "d" : "ed");
  const std::string reason = cell_text(item["reason"]);
  std::vector<std::string> lines{fmt::format("{} {} by {}{}{}", cell_text(item["at"]), done,
                                             cell_text(item["by"]), reason.empty() ? "" : ": ",
                                             reason)};
  const Json changes = item.value("changes", Json::object());
  for (const auto& [name, values] : changes.get_ref<const Json::object_t&>()) {
    lines.push_back(
        fmt::format("  {}: {} -> {}", name, json_text(values["old"]), json_text(values["new"])));
  }
  return lines;
}

void run_show(Service& service, const Arguments& arguments) {
  print_link(service, arguments, named_link(service, arguments));
}

void run_restore(Service& service, const Arguments& arguments) {
  change_link(service, arguments, [&](const Link& link) {
    return service.links().restore(link, command_caller(), arguments.text("--reason"));
  });
}

// Follows cursors until there are enough links or no more.
LinkPage gather_links(Service& service, const Arguments& arguments) {
  const std::int64_t limit = arguments.integer("--limit", 1, kMaxListedLinks);
  LinkFilter filter{.owner = arguments.optional_text("--owner"),
                    .state = arguments.optional_text("--state"),
                    .host = arguments.optional_text("--host"),
                    .text = arguments.optional_text("--search"),
                    .with_tags = {arguments.list("--tag")},
                    .created_after = arguments.optional_time("--created-after"),
                    .created_before = arguments.optional_time("--created-before")};
  if (filter.owner == "*") filter.owner.reset();
  if (arguments.has("--key"))
    filter.key_id = key_id_of(service.database(), arguments.text("--key"));
  LinkPage all{.next_cursor = arguments.text("--cursor")};
  Progress progress("links found", std::nullopt);
  while (all.next_cursor && std::ssize(all.links) < limit) {
    progress.update(0, all.links.size());
    const ListPaging paging{std::min(kMaxPageLinks, limit - std::ssize(all.links)),
                            *all.next_cursor, arguments.has("--newest")};
    LinkPage page =
        service.links().list(filter, arguments.optional_text("--domain"), paging, command_caller());
    std::move(page.links.begin(), page.links.end(), std::back_inserter(all.links));
    all.next_cursor = std::move(page.next_cursor);
  }
  return all;
}

void run_list(Service& service, const Arguments& arguments) {
  const LinkPage page = gather_links(service, arguments);
  const auto& domains = service.domains();
  if (arguments.has("--json")) return print_json(page_json(service.database(), page, domains));
  Table rows = {{"SHORT URL", "STATE", "OWNER", "CREATED", "TARGET"}};
  for (const Link& link : page.links) {
    rows.push_back({domains.short_url(link.key()),
                    std::string(state_name(link.state(current_time()))), link.owner,
                    format_rfc3339(std::chrono::floor<std::chrono::seconds>(link.created_at)),
                    link.url});
  }
  print_table(rows);
  std::fflush(stdout);
  if (page.next_cursor) std::fprintf(stderr, "For more: --cursor %s\n", page.next_cursor->c_str());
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

std::vector<Command> link_commands() {
  return {
      {.name = "create",
       .summary = "Create a link and print its short URL.",
       .details = "It passes the API's checks, as an admin without a rate limit.",
       .options = options_of(
           {{{.name = "URL", .help = "The target.", .required = true},
             {.name = "--alias", .value = "CODE", .help = "The code to use."},
             domain_option(),
             {.name = "--owner",
              .value = "OWNER",
              .help = "Whose link it is.",
              .fallback = "admin"}},
            link_options(),
            {{.name = "--length", .value = "N", .help = "The generated code's length, 4 to 16."},
             {.name = "--reuse",
              .help = "Print the owner's live link to the target, if there is one."},
             json_option()}}),
       .run = run_create},
      {.name = "show",
       .summary = "Show a link, and who changed it.",
       .options = {code_argument(), domain_option(), json_option()},
       .run = run_show},
      {.name = "list",
       .summary = "List links, owner by owner and newest first.",
       .options =
           {{.name = "--owner", .value = "OWNER", .help = "Only this owner's links."},
            {.name = "--state",
             .value = "STATE",
             .help = "Only links in this state.",
             .choices = {"active", "scheduled", "expired", "disabled", "erased"}},
            {.name = "--host", .value = "HOST", .help = "Only links to exactly this host."},
            {.name = "--domain", .value = "HOST", .help = "Only links on this short domain."},
            {.name = "--tag", .value = "TAG", .help = "Only links with this tag."},
            {.name = "--search",
             .value = "TEXT",
             .help = "Only links with this in their code, target, title or tags."},
            {.name = "--created-after", .value = "TIME", .help = "Only links made then or later."},
            {.name = "--created-before", .value = "TIME", .help = "Only links made earlier."},
            {.name = "--key",
             .value = "ID",
             .help = "Only links that this API key made, newest first. Give its id, or the key "
                     "itself."},
            {.name = "--newest", .help = "Newest first across owners too."},
            {.name = "--limit", .value = "N", .help = "How many, up to 10,000.", .fallback = "50"},
            {.name = "--cursor", .value = "CURSOR", .help = "Where an earlier list stopped."},
            json_option()},
       .run = run_list},
      {.name = "restore",
       .summary = "Make a disabled link redirect again.",
       .options = options_of(
           {{code_argument(), domain_option(), reason_option(), json_option()}, wait_options()}),
       .run = run_restore}};
}

void print_link(Service& service, const Arguments& arguments, const Link& link) {
  Json json = link_json(link, service.domains());
  const Json history = history_json(service.links().history(link.key()));
  if (arguments.has("--json")) {
    json["history"] = history;
    return print_json(json);
  }
  Table fields;
  for (const auto& [name, value] : json.get_ref<const Json::object_t&>()) {
    if (!value.empty() && !cell_text(value).empty()) fields.push_back({name, cell_text(value)});
  }
  std::string heading = "history";
  for (const Json& item : history) {
    for (const std::string& line : history_lines(item)) {
      fields.push_back({std::exchange(heading, {}), line});
    }
  }
  print_table(fields);
}

}  // namespace edgelink
