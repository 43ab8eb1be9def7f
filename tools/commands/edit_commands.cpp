#include <fmt/format.h>

#include "create-service/base/files/progress.hpp"
#include "create-service/base/json.hpp"
#include "create-service/keys/keys.hpp"
#include "create-service/links/find/link_counts.hpp"
#include "tools/commands/commands.hpp"

namespace edgelink {
namespace {

template <typename T>
void clear_if_named(const Arguments& arguments, std::string_view name, NewValue<T>& value) {
  if (std::ranges::count(arguments.list("--clear"), name) == 0) return;
  if (value) throw UsageError(fmt::format("{} is both given and cleared", name));
  value.emplace();
}

LinkEdit edit_named_by(const Arguments& arguments) {
  LinkEdit edit = link_options_in(arguments);
  edit.url = arguments.optional_text("--url");
  edit.owner = arguments.optional_text("--owner");
  clear_if_named(arguments, "starts", edit.starts_at);
  clear_if_named(arguments, "expires", edit.expires_at);
  clear_if_named(arguments, "status", edit.status);
  clear_if_named(arguments, "cdn-ttl", edit.cdn_ttl);
  clear_if_named(arguments, "forward-query", edit.forward_query);
  clear_if_named(arguments, "forward-path", edit.forward_path);
  clear_if_named(arguments, "expired-url", edit.expired_url);
  clear_if_named(arguments, "rules", edit.rules);
  clear_if_named(arguments, "title", edit.title);
  clear_if_named(arguments, "tags", edit.tags);
  if (const auto revision = arguments.optional_integer("--if-revision", 1,
                                                       std::numeric_limits<std::int32_t>::max())) {
    edit.if_revision = std::vector{*revision};
  }
  return edit;
}

void run_edit(Service& service, const Arguments& arguments) {
  const LinkEdit edit = edit_named_by(arguments);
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

// Shows how far a change of the filter's links has come, until it is destroyed.
BulkRun with_progress(Service& service, LinkFilter filter) {
  filter.without_deleted = true;
  const auto bar = std::make_shared<Progress>("links", count_links(service.database(), filter));
  return {.on_progress = [bar](std::int64_t links) { bar->update(links, links); }};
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

std::vector<Command> edit_commands() {
  return {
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
       .summary = "Hand all of an owner's links to another, with their clicks.",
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

}  // namespace edgelink
