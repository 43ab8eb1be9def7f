#include <fmt/format.h>

#include <iostream>

#include "create-service/postgres/distribution.hpp"
#include "create-service/postgres/schema.hpp"
#include "tools/commands/commands.hpp"

namespace edgelink {
namespace {

// An edge of release 1.0.0 would answer 503 for every link that it had not cached.
void require_edges_that_read_shards(Service& service) {
  if (service.redis() == nullptr) {
    std::cout
        << "Without Redis there are no heartbeats, so the edges were not checked. All must be "
           "of release 1.1.0 or later.\n";
    return;
  }
  std::vector<std::string> outdated;
  for (const EdgeStatus& edge : service.edges().current()) {
    if (edge.heartbeat && !edge.heartbeat->reads_shards && !edge.heartbeat->stopped) {
      outdated.push_back(printable(edge.name));
    }
  }
  if (outdated.empty()) return;
  throw std::runtime_error(fmt::format(
      "these edges are not known to read a distributed database: {}; upgrade them, or forget one "
      "that is gone with DELETE /api/edges/NAME",
      fmt::join(outdated, ", ")));
}

// Before anything is changed.
void check_distribution(Service& service) {
  {
    Connection connection = service.database().connection();
    require_citus_cluster(connection);
    if (read_schema_state(connection).pending.size() == known_migrations().size()) return;
  }
  require_edges_that_read_shards(service);
}

int run_migrate(Service& service, const Arguments& arguments) {
  constexpr std::size_t kMaxRoleBytes = 63;
  const std::string& role = arguments.text("--edge-role");
  const bool has_password = arguments.has("--edge-password-file");
  if ((has_password || arguments.has("--edge-role")) &&
      (role.empty() || role.size() > kMaxRoleBytes)) {
    throw UsageError("--edge-role must name the role, in 1 to 63 bytes");
  }
  const std::string password =
      has_password ? read_secret_file(arguments.text("--edge-password-file")) : "";

  if (arguments.has("--distribute")) check_distribution(service);

  Connection connection = service.database().connection();
  for (const Migration& migration : migrate(connection)) {
    std::cout << "Applied " << migration.name << '\n';
  }
  std::cout << "The schema is up to date.\n";
  if (!role.empty()) {
    try {
      grant_edge_role(connection, role, password);
    } catch (const SqlError& error) {
      if (error.state != "42501") throw;  // insufficient privilege
      throw std::runtime_error(std::string(error.what()) +
                               "; have a superuser run `createuser --pwprompt` for it, then repeat "
                               "this without --edge-password-file");
    }
    std::cout << "Role " << printable(role) << " can read what edges need.\n";
  }
  if (arguments.has("--distribute")) {
    distribute(connection, [](std::string_view table) {
      std::cout << "Distributed " << table << '\n' << std::flush;
    });
    std::cout << "The database is spread over " << citus_workers(connection).size()
              << " Citus workers.\n";
  }
  return 0;
}

}  // namespace

Command migrate_command() {
  return {
      .name = "migrate",
      .summary = "Create or upgrade the database's schema.",
      .details =
          "All pending migrations are applied in one transaction. It is safe to repeat "
          "and to run twice at once, and refuses a schema from a later release.",
      .options = {{.name = "--edge-role",
                   .value = "NAME",
                   .help = "Also create this role, unless it exists, and let it read only "
                           "what edges need."},
                  {.name = "--edge-password-file",
                   .value = "FILE",
                   .help = "Set that role's password to this file's contents."},
                  {.name = "--distribute",
                   .help = "Also spread the links and their clicks over the workers of this Citus "
                           "coordinator. Redirects go on, and writes wait. It resumes where an "
                           "earlier run stopped."}},
      .run = run_migrate,
  };
}

}  // namespace edgelink
