#include <iostream>

#include "common/text.hpp"
#include "create-service/postgres/distribution.hpp"
#include "create-service/postgres/schema.hpp"
#include "tools/commands/commands.hpp"

namespace edgelink {
namespace {

void run_migrate(Service& service, const Arguments& arguments) {
  constexpr std::size_t kMaxRoleBytes = 63;
  const std::string& role = arguments.text("--edge-role");
  const bool has_password = arguments.has("--edge-password-file");
  if ((has_password || arguments.has("--edge-role")) &&
      (role.empty() || role.size() > kMaxRoleBytes)) {
    throw UsageError("--edge-role must name the role, in 1 to 63 bytes");
  }
  const std::string password =
      has_password ? read_secret_file(arguments.text("--edge-password-file")) : "";

  if (arguments.has("--distribute")) {
    Connection connection = service.database().connection();
    require_citus_cluster(connection);
  }

  migrate(service.database(), [](std::string_view name) {
    std::cout << "Applied " << name << '\n' << std::flush;
  });
  Connection connection = service.database().connection();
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
}

}  // namespace

Command migrate_command() {
  return {
      .name = "migrate",
      .summary = "Create or upgrade the database's schema.",
      .details =
          "It works in short steps while the service runs, and resumes where an earlier run "
          "stopped. It is safe to run twice at once, and refuses a schema from a later release.",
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
