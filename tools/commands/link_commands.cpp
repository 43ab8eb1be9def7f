#include <algorithm>
#include <cstdio>
#include <iterator>
#include <string>
#include <utility>

#include "common/link_record.hpp"
#include "create-service/base/json.hpp"
#include "create-service/keys/keys.hpp"
#include "create-service/links/code_generator.hpp"
#include "create-service/links/link_json.hpp"
#include "create-service/store/link_list.hpp"
#include "tools/commands/commands.hpp"

namespace edgelink {
namespace {

using Table = std::vector<std::vector<std::string>>;

constexpr std::int64_t kMaxListedLinks = 10'000;

std::string cell_text(const Json& value) {
  if (value.is_null()) return {};
  return value.is_string() ? value.get<std::string>() : json_text(value);
}

Time expiry_in(std::string_view text) {
  if (const auto lifetime = parse_duration(text)) return current_time() + *lifetime;
  if (const auto time = parse_rfc3339(text)) return *time;
  throw UsageError(
      "--expires must be a duration such as 30d, of up to 100 years, or an RFC 3339 time with an "
      "offset, such as 2030-01-31T12:00:00Z");
}

int run_create(Service& service, const Arguments& arguments) {
  check_owner_name(arguments.text("--owner"));
  const LinkDraft draft{.url = arguments.text("URL"),
                        .alias = arguments.optional_text("--alias"),
                        .domain = arguments.text("--domain"),
                        .expires_at = arguments.has("--expires")
                                          ? std::optional(expiry_in(arguments.text("--expires")))
                                          : std::nullopt,
                        .status = arguments.optional_integer("--status", 301, 308),
                        .cdn_ttl = arguments.optional_integer("--cdn-ttl", 0, kMaxCdnTtl),
                        .forward_query = arguments.has("--forward-query"),
                        .title = arguments.optional_text("--title"),
                        .tags = arguments.list("--tag"),
                        .length = arguments.optional_integer("--length", kGeneratedCodeLength,
                                                             kMaxGeneratedCodeLength),
                        .reuse = arguments.has("--reuse")};
  const Link link =
      service.link_creator().create(draft, operator_caller(arguments.text("--owner")));
  if (arguments.has("--json")) {
    print_json(link_json(link, service.domains()));
  } else {
    print_table({{service.domains().short_url(link.key())}});
  }
  return 0;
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
  for (const Json& change : history) {
    const std::string reason = cell_text(change["reason"]);
    fields.push_back({&change == &history.front() ? "history" : "",
                      cell_text(change["at"]) + ' ' + cell_text(change["action"]) + "d by " +
                          cell_text(change["by"]) + (reason.empty() ? "" : ": ") + reason});
  }
  print_table(fields);
}

int run_show(Service& service, const Arguments& arguments) {
  print_link(service, arguments, named_link(service, arguments));
  return 0;
}

int run_restore(Service& service, const Arguments& arguments) {
  print_link(service, arguments,
             service.links().restore(named_link(service, arguments), attribution_in(arguments)));
  return 0;
}

// Follows cursors until there are enough links or no more.
LinkPage gather_links(Service& service, const Arguments& arguments) {
  const std::int64_t limit = arguments.integer("--limit", 1, kMaxListedLinks);
  LinkQuery query{.owner = arguments.optional_text("--owner").value_or(std::string(kEveryOwner)),
                  .state = arguments.optional_text("--state"),
                  .host = arguments.optional_text("--host"),
                  .domain = arguments.optional_text("--domain"),
                  .tag = arguments.optional_text("--tag"),
                  .text = arguments.optional_text("--search"),
                  .created_after = arguments.optional_time("--created-after"),
                  .created_before = arguments.optional_time("--created-before")};
  LinkPage all{.next_cursor = arguments.text("--cursor")};
  while (all.next_cursor && std::ssize(all.links) < limit) {
    query.limit = std::min(kMaxPageLinks, limit - std::ssize(all.links));
    query.cursor = *all.next_cursor;
    LinkPage page = service.links().list(query, operator_caller());
    std::move(page.links.begin(), page.links.end(), std::back_inserter(all.links));
    all.next_cursor = std::move(page.next_cursor);
  }
  return all;
}

int run_list(Service& service, const Arguments& arguments) {
  const LinkPage page = gather_links(service, arguments);
  const auto& domains = service.domains();
  if (arguments.has("--json")) {
    print_json(page_json(page, domains));
    return 0;
  }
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
  return 0;
}

Command create_command() {
  return {
      .name = "create",
      .summary = "Create a link and print its short URL.",
      .details = "It passes the API's checks, as an admin without a rate limit.",
      .options =
          {{.name = "URL", .help = "The target.", .required = true},
           {.name = "--alias", .value = "CODE", .help = "The code to use."},
           domain_option(),
           {.name = "--owner", .value = "OWNER", .help = "Whose link it is.", .fallback = "admin"},
           {.name = "--expires",
            .value = "WHEN",
            .help = "An RFC 3339 time, or a duration from now such as 30d."},
           {.name = "--status",
            .value = "STATUS",
            .help = "The redirect's status.",
            .choices = {"301", "302", "307", "308"}},
           {.name = "--cdn-ttl",
            .value = "SECONDS",
            .help = "How long a CDN may keep the redirect."},
           {.name = "--forward-query", .help = "Pass the visitor's query string on."},
           {.name = "--title", .value = "TEXT", .help = "A title."},
           {.name = "--tag", .value = "TAG", .help = "A tag.", .repeats = true},
           {.name = "--length", .value = "N", .help = "The generated code's length, 7 to 16."},
           {.name = "--reuse",
            .help = "Print the owner's live link to the target, if there is one."},
           json_option()},
      .run = run_create};
}

Command list_command() {
  return {
      .name = "list",
      .summary = "List links, owner by owner and newest first.",
      .options =
          {{.name = "--owner", .value = "OWNER", .help = "Only this owner's links."},
           {.name = "--state",
            .value = "STATE",
            .help = "Only links in this state.",
            .choices = {"active", "disabled", "expired"}},
           {.name = "--host", .value = "HOST", .help = "Only links to exactly this host."},
           {.name = "--domain", .value = "HOST", .help = "Only links on this short domain."},
           {.name = "--tag", .value = "TAG", .help = "Only links with this tag."},
           {.name = "--search",
            .value = "TEXT",
            .help = "Only links with this in their code, target or title."},
           {.name = "--created-after", .value = "TIME", .help = "Only links made then or later."},
           {.name = "--created-before", .value = "TIME", .help = "Only links made earlier."},
           {.name = "--limit", .value = "N", .help = "How many, up to 10,000.", .fallback = "50"},
           {.name = "--cursor", .value = "CURSOR", .help = "Where an earlier list stopped."},
           json_option()},
      .run = run_list};
}

}  // namespace

std::vector<Command> link_commands() {
  const Option code{.name = "CODE", .help = "The link's code.", .required = true};
  return {
      create_command(),
      {.name = "show",
       .summary = "Show a link, and who disabled or restored it.",
       .options = {code, domain_option(), json_option()},
       .run = run_show},
      list_command(),
      {.name = "restore",
       .summary = "Make a disabled link redirect again.",
       .options = {code,
                   domain_option(),
                   {.name = "--reason", .value = "TEXT", .help = "Why, for the link's history."},
                   json_option()},
       .run = run_restore}};
}

}  // namespace edgelink
