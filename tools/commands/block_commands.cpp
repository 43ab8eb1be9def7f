#include <fmt/format.h>

#include "create-service/abuse/blocklist_file.hpp"
#include "create-service/abuse/enforcement.hpp"
#include "create-service/base/files/progress.hpp"
#include "create-service/base/json.hpp"
#include "create-service/base/urls/target_url.hpp"
#include "create-service/keys/keys.hpp"
#include "create-service/links/link_fields.hpp"
#include "tools/commands/commands.hpp"

namespace edgelink {
namespace {

constexpr std::size_t kDryRunExamples = 20;

// Instances reread the blocks on a timer. After this wait, a change is in force in all of them.
void wait_for_instances() {
  std::this_thread::sleep_for(2 * kPolicyRefreshInterval);
}

std::string blocked_host_name(std::string_view typed) {
  if (typed.find('/') != typed.npos) throw UsageError("HOST must be a host name alone, not a URL");
  if (typed.find_first_of(".:") == typed.npos) {
    throw UsageError(
        fmt::format("to block all of a top-level domain, write .{}", printable(typed)));
  }
  if (typed.starts_with("*.")) typed.remove_prefix(1);
  if (typed.starts_with('.')) typed.remove_prefix(1);
  std::string host;
  if (const char* fault = normalise_host_name(typed, host)) {
    throw UsageError(fmt::format("HOST {}", fault));
  }
  return host;
}

Block named_block(const std::string& kind, const std::string& typed) {
  if (typed.empty()) throw UsageError(fmt::format("the {} is empty", kind));
  if (kind == "owner") check_owner_name(typed);
  return {.kind = kind, .subject = kind == "host" ? blocked_host_name(typed) : typed};
}

void preview_block(Service& service, const Block& block, bool json) {
  std::size_t count = 0;
  std::vector<std::vector<std::string>> examples;
  Progress progress("links", std::nullopt);
  for_links_under(service.database(), block, [&](const std::vector<Link>& links) {
    for (const Link& link : links) {
      if (!can_redirect(link) || ++count > kDryRunExamples) continue;
      examples.push_back({service.domains().short_url(link.key()), link.owner, link.url});
    }
    progress.update(0, count);
    return true;
  });
  progress.clear();
  if (json) {
    Json listed = Json::array();
    for (const auto& example : examples) {
      listed.push_back({{"short_url", example[0]}, {"owner", example[1]}, {"url", example[2]}});
    }
    return print_json(
        {{block.kind, block.subject}, {"dry_run", true}, {"links", count}, {"examples", listed}});
  }
  if (!examples.empty()) print_table(examples);
  if (count > examples.size()) fmt::print("... and {} more\n", count - examples.size());
  fmt::print("Would block {} {} and disable {}. Nothing was changed.\n", block.kind,
             printable(block.subject), link_count(count));
}

void add_block(Service& service, Block block, const Arguments& arguments) {
  block.reason = arguments.text("--reason");
  if (const char* fault = reason_fault(block.reason)) {
    throw UsageError(fmt::format("--reason {}", fault));
  }
  if (arguments.has("--dry-run")) return preview_block(service, block, arguments.has("--json"));
  block.blocked_by = command_line_actor();
  block = store_block(service.database(), block);
  std::size_t count = 0;
  Progress progress("links disabled", std::nullopt);
  const auto show = [&](std::size_t disabled) {
    progress.update(0, count + disabled);
    return true;
  };
  count = service.enforcement().sweep_block(block, show);
  // Until they have seen the block, instances may make more such links.
  wait_for_instances();
  count += service.enforcement().sweep_block(block, show);
  progress.clear();
  service.blocks().refresh();
  service.enforcement().remove_offending_fallbacks(false);
  if (arguments.has("--json")) {
    print_json({{block.kind, block.subject}, {"dry_run", false}, {"links", count}});
  } else {
    fmt::print("Blocked {} {} and disabled {}.\n", block.kind, printable(block.subject),
               link_count(count));
  }
}

void list_blocks(Service& service, const Arguments& arguments) {
  std::vector<std::vector<std::string>> rows{{"KIND", "SUBJECT", "SINCE", "BY", "REASON"}};
  Json listed = Json::array();
  for (const Block& block : all_blocks(service.database())) {
    const std::string since =
        format_rfc3339(std::chrono::floor<std::chrono::seconds>(block.created_at));
    rows.push_back({block.kind, block.subject, since, block.blocked_by, block.reason});
    listed.push_back({{"kind", block.kind},
                      {"subject", block.subject},
                      {"created_at", since},
                      {"blocked_by", block.blocked_by},
                      {"reason", block.reason}});
  }
  arguments.has("--json") ? print_json(listed) : print_table(rows);
}

void lift_block(Service& service, const Arguments& arguments) {
  const Block block = named_block(arguments.text("KIND"), arguments.text("NAME"));
  const bool lifted = delete_block(service.database(), block);
  if (lifted) wait_for_instances();
  // --restore works even if the block is gone, so that an interrupted restore can be finished.
  Enforcement::Restoration links;
  if (arguments.has("--restore"))
    service.enforcement().restore_under(block, command_line_actor(), links);
  const std::string name = block.kind + " " + printable(block.subject);
  if (!lifted && links.restored + links.still_listed == 0) {
    throw std::runtime_error(name + " is not blocked");
  }
  if (arguments.has("--json")) {
    return print_json({{block.kind, block.subject},
                       {"restored", links.restored},
                       {"still_listed", links.still_listed}});
  }
  fmt::print("Lifted the block on {} and restored {}.\n", name, link_count(links.restored));
  if (links.still_listed > 0) {
    fmt::print("Another block or a blocklist keeps {} disabled.\n", link_count(links.still_listed));
  }
}

void show_blocklist(Service&, const Arguments& arguments) {
  InputStream file(arguments.text("FILE"));
  const SkippedLines skipped = read_blocklist(file, [](const BlocklistEntry& entry) {
    fmt::print("{}{}{}{}{}{}\n", entry.is_exception ? "except " : "", entry.host,
               entry.port == 0 ? "" : ":" + std::to_string(entry.port),
               entry.is_whole_host() ? "" : entry.path_and_query, entry.fragment.empty() ? "" : "#",
               entry.fragment);
  });
  if (skipped.count == 0) return;
  fmt::print(stderr, "unusable lines: {} (first: {})\n", skipped.count, skipped.first);
  throw ExitStatus{1};
}

void restore_listed(Service& service, const Arguments& arguments) {
  // An instance that has not yet reread the edited list would disable the links again.
  wait_for_instances();
  Enforcement::Restoration all;
  const char* fault =
      read_blocklist_line(arguments.text("ENTRY"), [&](const BlocklistEntry& entry) {
        service.enforcement().restore_under(entry, command_line_actor(), all);
      });
  if (fault != nullptr) throw UsageError(fmt::format("ENTRY {}. Name its host instead", fault));
  if (arguments.has("--json")) {
    print_json({{"restored", all.restored}, {"still_listed", all.still_listed}});
  } else {
    fmt::print("Restored {}.\n", link_count(all.restored));
    if (all.still_listed > 0) {
      fmt::print("A blocklist or a block keeps {} disabled.\n", link_count(all.still_listed));
    }
  }
}

Command add_block_command(std::string_view name, std::string_view summary, const char* kind,
                          const Option& subject) {
  return {
      .name = name,
      .summary = summary,
      .options = {subject,
                  {.name = "--reason",
                   .value = "TEXT",
                   .help = "Recorded on each link, where its owner can read it."},
                  {.name = "--dry-run", .help = "Show what would be disabled, and change nothing."},
                  json_option()},
      .run = [kind, argument = subject.name](Service& service, const Arguments& arguments) {
        add_block(service, named_block(kind, arguments.text(argument)), arguments);
      }};
}

}  // namespace

std::vector<Command> block_commands() {
  return {
      add_block_command("block host", "Disable every link to a host, and refuse new ones.", "host",
                        {.name = "HOST",
                         .help = "A name, which covers its subdomains, or an address.",
                         .required = true}),
      add_block_command(
          "block owner", "Disable every link of an owner, and refuse new ones.", "owner",
          {.name = "OWNER", .help = "The owner, as in `keys list`.", .required = true}),
      {.name = "block list",
       .summary = "List blocked hosts and owners.",
       .options = {json_option()},
       .run = list_blocks},
      {.name = "block lift",
       .summary = "Allow new links for a blocked host or owner again.",
       .options = {{.name = "KIND",
                    .help = "What is blocked.",
                    .required = true,
                    .choices = {"host", "owner"}},
                   {.name = "NAME", .help = "The host or the owner.", .required = true},
                   {.name = "--restore", .help = "Also restore the links that the block disabled."},
                   json_option()},
       .run = lift_block},
      {.name = "blocklist show",
       .summary = "Print a blocklist file's entries as the service reads them.",
       .details = "Fails if the service would skip a line.",
       .options = {{.name = "FILE",
                    .help = "The file, or - for standard input.",
                    .required = true}},
       .run = show_blocklist},
      {.name = "blocklist restore",
       .summary = "Restore the links that a blocklist's entry disabled.",
       .details = "First take the entry out of its list, or add its host to `abuse.allowed_hosts`.",
       .options = {{.name = "ENTRY",
                    .help = "The line as the list had it, or a host.",
                    .required = true},
                   json_option()},
       .run = restore_listed}};
}

}  // namespace edgelink
