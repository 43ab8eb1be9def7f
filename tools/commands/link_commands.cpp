#include "tools/commands/link_commands.hpp"

#include <algorithm>
#include <cstdio>
#include <iterator>
#include <string>
#include <utility>

#include "common/link_record.hpp"
#include "common/utf8.hpp"
#include "create-service/base/json.hpp"
#include "create-service/base/service.hpp"
#include "create-service/keys/key_store.hpp"
#include "create-service/links/code_generator.hpp"
#include "create-service/links/create_group.hpp"
#include "create-service/links/domains.hpp"
#include "create-service/links/link_list.hpp"
#include "create-service/links/link_store.hpp"

namespace edgelink {
namespace {

using Table = std::vector<std::vector<std::string>>;

constexpr std::int64_t kMaxListedLinks = 10'000;

std::optional<std::string_view> text_if_given(const Arguments& arguments, std::string_view name) {
  if (!arguments.has(name)) return std::nullopt;
  if (!is_utf8(arguments.text(name))) throw UsageError(std::string(name) + " is not valid UTF-8");
  return arguments.text(name);
}

std::optional<Time> time_if_given(const Arguments& arguments, std::string_view name) {
  return arguments.has(name) ? std::optional(arguments.time(name)) : std::nullopt;
}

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

// The body that the API would be sent.
Json create_fields(const Arguments& arguments) {
  Json fields = {{"url", arguments.text("URL")},
                 {"alias", json_or_null(text_if_given(arguments, "--alias"))},
                 {"domain", arguments.text("--domain")},
                 {"title", json_or_null(text_if_given(arguments, "--title"))},
                 {"tags", arguments.list("--tag")},
                 {"forward_query", arguments.has("--forward-query")},
                 {"reuse", arguments.has("--reuse")}};
  if (arguments.has("--expires"))
    fields["expires_at"] = format_rfc3339(expiry_in(arguments.text("--expires")));
  if (arguments.has("--status")) fields["status"] = arguments.integer("--status", 301, 308);
  if (arguments.has("--cdn-ttl")) fields["cdn_ttl"] = arguments.integer("--cdn-ttl", 0, kMaxCdnTtl);
  if (arguments.has("--length")) {
    fields["length"] = arguments.integer("--length", kGeneratedCodeLength, kMaxGeneratedCodeLength);
  }
  return fields;
}

int run_create(Service& service, const Arguments& arguments) {
  check_owner_name(arguments.text("--owner"));
  const Caller caller{.owner = arguments.text("--owner"), .admin = true};
  CreateOrder order{.links = {read_new_link(service, create_fields(arguments), caller)}};
  screen_targets(service, order);
  const Response response = write_order(service, order);
  const Json answer = parse_json(response.body);
  if (response.status >= 400) throw Problem(response.status, cell_text(answer.at("detail")));
  if (arguments.has("--json")) {
    print_json(answer);
  } else {
    print_table({{cell_text(answer.at("short_url"))}});
  }
  return 0;
}

Link link_in(Service& service, const Arguments& arguments) {
  return existing_link(service, arguments.text("--domain"), arguments.text("CODE"));
}

void print_link(Service& service, const Arguments& arguments, const Link& link) {
  Json json = link_json(link, service.get<Domains>());
  Connection connection = service.get<Database>().connection();
  const Json history = link_history_json(connection, link.key());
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
  print_link(service, arguments, link_in(service, arguments));
  return 0;
}

int run_restore(Service& service, const Arguments& arguments) {
  const Attribution attribution{command_line_actor(), arguments.text("--reason")};
  print_link(service, arguments, restore_link(service, link_in(service, arguments), attribution));
  return 0;
}

// Follows cursors until there are enough links or no more.
LinkPage gather_links(Service& service, const Arguments& arguments) {
  const std::int64_t limit = arguments.integer("--limit", 1, kMaxListedLinks);
  LinkQuery query{.owner = text_if_given(arguments, "--owner").value_or(kEveryOwner),
                  .state = text_if_given(arguments, "--state"),
                  .host = text_if_given(arguments, "--host"),
                  .domain = text_if_given(arguments, "--domain"),
                  .tag = text_if_given(arguments, "--tag"),
                  .text = text_if_given(arguments, "--search"),
                  .created_after = time_if_given(arguments, "--created-after"),
                  .created_before = time_if_given(arguments, "--created-before")};
  LinkPage all{.next_cursor = arguments.text("--cursor")};
  while (all.next_cursor && std::ssize(all.links) < limit) {
    query.limit = std::min(kMaxPageLinks, limit - std::ssize(all.links));
    query.cursor = *all.next_cursor;
    LinkPage page = list_links(service, query);
    std::move(page.links.begin(), page.links.end(), std::back_inserter(all.links));
    all.next_cursor = std::move(page.next_cursor);
  }
  return all;
}

int run_list(Service& service, const Arguments& arguments) {
  const LinkPage page = gather_links(service, arguments);
  const auto& domains = service.get<Domains>();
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
