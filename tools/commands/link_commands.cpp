#include <fmt/format.h>

#include "common/link_record.hpp"
#include "common/text.hpp"
#include "create-service/base/files/progress.hpp"
#include "create-service/base/json.hpp"
#include "create-service/clicks/link_search.hpp"
#include "create-service/keys/keys.hpp"
#include "create-service/links/create/code_generator.hpp"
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

// The options that `create` and `edit` share.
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

// Sets the fields for which one of those was typed.
void read_link_options(const Arguments& arguments, Link& link) {
  if (arguments.has("--starts")) link.starts_at = arguments.optional_time_from_now("--starts");
  if (arguments.has("--expires")) link.expires_at = arguments.optional_time_from_now("--expires");
  if (arguments.has("--status")) link.status = arguments.integer("--status", 301, 308);
  if (arguments.has("--cdn-ttl")) link.cdn_ttl = arguments.integer("--cdn-ttl", 0, kMaxCdnTtl);
  if (arguments.has("--forward-query")) link.forward_query = true;
  if (arguments.has("--forward-path")) link.forward_path = true;
  if (arguments.has("--expired-url")) link.expired_url = arguments.optional_text("--expired-url");
  if (arguments.has("--query-merge"))
    link.replace_query = replaces_query(arguments.text("--query-merge"));
  if (arguments.has("--title")) link.title = arguments.optional_text("--title");
  if (arguments.has("--tag")) link.tags = arguments.list("--tag");
  if (arguments.has("--rule")) link.rules.clear();
  std::ranges::transform(arguments.list("--rule"), std::back_inserter(link.rules), rule_in);
}

void warn_of_idle_options(const Arguments& arguments, const Link& link) {
  if (!arguments.has("--query-merge") || link.forward_query) return;
  std::fputs(
      "warning: the link forwards no query, so --query-merge does nothing. Add --forward-query\n",
      stderr);
}

void run_create(Service& service, const Arguments& arguments) {
  check_owner_name(arguments.text("--owner"));
  LinkDraft draft{.link = Link{.domain = named_domain(arguments), .url = arguments.text("URL")},
                  .alias = arguments.optional_text("--alias"),
                  .length = arguments.optional_integer("--length", kMinGeneratedCodeLength,
                                                       kMaxGeneratedCodeLength),
                  .reuse = arguments.has("--reuse")};
  read_link_options(arguments, draft.link);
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
                    .with_tags = TagFilter{arguments.list("--tag")},
                    .created_after = arguments.optional_time("--created-after"),
                    .created_before = arguments.optional_time("--created-before")};
  if (filter.owner == "*") filter.owner.reset();
  if (arguments.has("--key"))
    filter.key_id = key_id_of(service.database(), arguments.text("--key"));
  const auto domain = domain_filter(service, arguments);
  LinkPage all{.next_cursor = arguments.text("--cursor")};
  Progress progress("links found", std::nullopt);
  while (all.next_cursor && std::ssize(all.links) < limit) {
    progress.update(0, all.links.size());
    const ListPaging paging{std::min(kMaxPageLinks, limit - std::ssize(all.links)),
                            *all.next_cursor, arguments.has("--newest")};
    LinkPage page = service.links().list(filter, domain, paging, command_caller());
    std::move(page.links.begin(), page.links.end(), std::back_inserter(all.links));
    all.next_cursor = std::move(page.next_cursor);
  }
  return all;
}

std::vector<Option> list_options() {
  return {{.name = "--owner", .value = "OWNER", .help = "Only this owner's links."},
          {.name = "--state",
           .value = "STATE",
           .help = "Only links in this state.",
           .choices = {"active", "scheduled", "expired", "disabled", "erased"}},
          {.name = "--host", .value = "HOST", .help = "Only links to exactly this host."},
          domain_filter_option(),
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
          json_option()};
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

void read_edit_options(const Arguments& arguments, Link& link) {
  const auto clear = [&](std::string_view name, std::string_view option, auto& field) {
    if (std::ranges::count(arguments.list("--clear"), name) == 0) return;
    if (arguments.has(option)) throw UsageError(fmt::format("{} is both given and cleared", name));
    field = {};
  };
  clear("starts", "--starts", link.starts_at);
  clear("expires", "--expires", link.expires_at);
  clear("status", "--status", link.status);
  clear("cdn-ttl", "--cdn-ttl", link.cdn_ttl);
  clear("forward-query", "--forward-query", link.forward_query);
  clear("forward-path", "--forward-path", link.forward_path);
  clear("expired-url", "--expired-url", link.expired_url);
  clear("rules", "--rule", link.rules);
  clear("title", "--title", link.title);
  clear("tags", "--tag", link.tags);
  read_link_options(arguments, link);
  link.url = arguments.optional_text("--url").value_or(link.url);
  link.owner = arguments.optional_text("--owner").value_or(link.owner);
}

void run_edit(Service& service, const Arguments& arguments) {
  LinkEdit edit{.change = std::bind_front(read_edit_options, std::cref(arguments))};
  if (arguments.has("--if-revision"))
    edit.if_revision = std::vector{arguments.integer("--if-revision", 1, INT32_MAX)};
  change_link(service, arguments, [&](const Link& link) {
    Link edited =
        service.links().edit(link, edit, command_caller(), arguments.text("--reason")).link;
    warn_of_idle_options(arguments, edited);
    return edited;
  });
}

void run_erase(Service& service, const Arguments& arguments) {
  change_link(service, arguments, [&](const Link& link) {
    return service.links().erase(link, command_caller(), arguments.text("--reason"));
  });
}

void run_transfer(Service& service, const Arguments& arguments) {
  const std::string& from = arguments.text("FROM");
  const std::string& to = arguments.text("TO");
  const std::int64_t moved = service.links()
                                 .transfer(from, to, command_caller(), arguments.text("--reason"),
                                           with_progress(service, {.owner = from}))
                                 .links;
  if (arguments.has("--json")) {
    print_json({{"links", moved}});
  } else {
    fmt::print("Handed {} from {} to {}.\n", link_count(moved),
               from.empty() ? "nobody" : printable(from), printable(to));
  }
  if (moved > 0 && list_keys(service.database(), to).empty()) {
    fmt::print(stderr, "{} has no API key, so only admins see those links.\n", printable(to));
  }
}

void run_rename_tag(Service& service, const Arguments& arguments) {
  const std::string& from = arguments.text("OLD");
  const auto owner = arguments.optional_text("--owner");
  const std::int64_t renamed =
      service.links().rename_tag(from, arguments.text("NEW"), command_caller(), owner,
                                 with_progress(service, {.owner = owner, .with_tags = {{from}}}));
  fmt::print("Renamed the tag of {}.\n", link_count(renamed));
}

}  // namespace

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
       .options = list_options(),
       .run = run_list},
      {.name = "restore",
       .summary = "Make a disabled link redirect again.",
       .options = options_of(
           {{code_argument(), domain_option(), reason_option(), json_option()}, wait_options()}),
       .run = run_restore},
      {.name = "edit",
       .summary = "Change a link.",
       .details = "What is not named stays as it is; `--rule` and `--tag` replace the whole "
                  "list. It passes the checks of `create`, and a disabled link stays disabled.",
       .options =
           options_of({{code_argument(),
                        domain_option(),
                        {.name = "--url", .value = "URL", .help = "The target."}},
                       link_options(),
                       {{.name = "--owner",
                         .value = "OWNER",
                         .help = "Hand it to this owner, with its clicks."},
                        {.name = "--clear",
                         .value = "FIELD",
                         .help = "Take this setting away.",
                         .repeats = true,
                         .choices = {"starts", "expires", "expired-url", "status", "cdn-ttl",
                                     "forward-query", "forward-path", "rules", "title", "tags"}},
                        {.name = "--if-revision",
                         .value = "N",
                         .help = "Fail unless the link is still at this revision."},
                        reason_option(),
                        json_option()},
                       wait_options()}),
       .run = run_edit},
      {.name = "erase",
       .summary = "Remove a link's targets, title and tags for good.",
       .details = "They go from every table, from Redis, the edges and the CDNs. The code "
                  "stays taken, and answers 410. This cannot be undone.",
       .options = options_of(
           {{code_argument(), domain_option(), reason_option(), json_option()}, wait_options()}),
       .run = run_erase},
      {.name = "transfer",
       .summary = "Hand all of an owner's links to another.",
       .details = "Run it again if it was interrupted. For one link, use `edit --owner`.",
       .options = {{.name = "FROM",
                    .help = "Who has them now; '' for links that were imported without an owner.",
                    .required = true},
                   {.name = "TO", .help = "Who gets them.", .required = true},
                   reason_option(),
                   json_option()},
       .run = run_transfer},
      {.name = "rename-tag",
       .summary = "Rename a tag on all its links, and in the click reports.",
       .details = "Run it again if it was interrupted.",
       .options = {{.name = "OLD", .help = "The tag.", .required = true},
                   {.name = "NEW",
                    .help = "Its new name, which no link may have.",
                    .required = true},
                   {.name = "--owner", .value = "OWNER", .help = "Only on this owner's links."}},
       .run = run_rename_tag}};
}

void print_link(Service& service, const Arguments& arguments, const Link& link) {
  Json json = link_json(link, service.domains());
  const Json history = service.links().history(link.key());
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
