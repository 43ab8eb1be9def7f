#include <fmt/format.h>

#include <vector>

#include "create-service/base/embedded.hpp"
#include "create-service/postgres/schema.hpp"
#include "create-service/postgres/schema_damage.hpp"
#include "tools/doctor/checks.hpp"

namespace edgelink {
namespace {

void examine_schema_parts(Connection& connection, Findings& findings) try {
  for (const MissingPart& part : find_schema_damage(connection)) {
    findings.fault(
        fmt::format("The {} is missing or unusable.", part.name),
        part.repair.empty()
            ? "Stop the service and restore a backup into an empty database. Or copy the "
              "definition from `pg_dump` of a newly migrated one."
            : fmt::format("Delete any rows that stand in its way, and run in psql: {};",
                          part.repair));
  }
} catch (const SqlError& error) {
  findings.advise(std::string("It is up to date, but its parts cannot be checked: ") + error.what(),
                  "Run doctor as the role that runs `edgelink migrate`.");
}

}  // namespace

void examine_schema(Service& service, Findings& findings) {
  Connection connection = service.database().connection();
  const SchemaState state = read_schema_state(connection);
  if (!state.pending.empty()) {
    findings.fault(fmt::format("Migration {} has not been applied.", state.pending[0].name),
                   "Run `edgelink migrate`.");
  } else if (state.is_newer) {
    findings.fault(fmt::format("It is newer than edgelink {} knows.", program_version()),
                   "Upgrade edgelink on this machine.");
  } else {
    examine_schema_parts(connection, findings);
  }
  findings.otherwise_ok("It is up to date, and has every table, column, key, index and function.");
}

}  // namespace edgelink
