#include "tools/commands/commands.hpp"

#include <fmt/format.h>

#include <memory>

#include "create-service/base/files/progress.hpp"
#include "create-service/links/find/link_counts.hpp"

namespace edgelink {
namespace {

Command serve_command() {
  return {.name = "serve",
          .summary = "Run the API, the console and the background jobs.",
          .details =
              "Any number of instances may share a database. It starts while PostgreSQL is "
              "down, but not if a migration is pending. On SIGTERM or SIGINT it stops "
              "listening, answers the requests in hand, and exits.",
          .options = {{.name = "--only",
                       .value = "PARTS",
                       .help = "Run only these, with commas between. Without api it still "
                               "answers /healthz, /readyz and /metrics.",
                       .repeats = true,
                       .choices = {"api", "purge", "clicks", "abuse"}}},
          .run = [](Service& service, const Arguments& arguments) {
            serve(service, arguments.list("--only"));
          }};
}

}  // namespace

std::vector<Command> all_commands() {
  return concatenated<Command>(
      {{up_command(), migrate_command(), serve_command()},
       key_commands(),
       link_commands(),
       domain_commands(),
       edge_commands(),
       {import_command(), export_command()},
       block_commands(),
       purge_commands(),
       click_commands(),
       {warm_command(), tune_command(), doctor_command(), reference_command(all_commands)}});
}

Link named_link(Service& service, const Arguments& arguments) try {
  return service.links().get(named_domain(arguments), arguments.text("CODE"), operator_caller());
} catch (const Problem& problem) {
  if (problem.status != 404) throw;
  // People name a link of another domain, or leave out its scheme, so say what was looked for.
  const LinkAddress address =
      service.domains().locate(named_domain(arguments), arguments.text("CODE"));
  throw not_found(
      fmt::format("{}: {}", problem.what(), service.domains().short_url(address.key())));
}

Caller command_caller() {
  return operator_caller(command_line_actor());
}

BulkRun with_progress(Service& service, LinkFilter filter) {
  filter.without_deleted = true;
  const auto bar = std::make_shared<Progress>("links", count_links(service.database(), filter));
  return {.on_progress = [bar](std::int64_t links) { bar->update(links, links); }};
}

std::string link_count(std::size_t count) {
  return fmt::format("{} link{}", count, count == 1 ? "" : "s");
}

}  // namespace edgelink
