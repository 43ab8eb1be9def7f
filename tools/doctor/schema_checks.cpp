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

// The migrations turn sampling off for every column that an erasure empties, but only a superuser
// can delete all the samples that were taken before.
void examine_samples(Connection& connection, Findings& findings) {
  const Result sampled = connection.query(R"(
      SELECT string_agg(tablename || '.' || attname, ', ' ORDER BY tablename, attname)
      FROM pg_stats JOIN pg_attribute USING (attname)
      WHERE schemaname = current_schema() AND tablename = ANY ($1::name[]) AND attstattarget = 0
        AND attrelid = to_regclass(format('%I.%I', schemaname, tablename))
        AND num_nonnulls(most_common_vals, histogram_bounds, most_common_elems) > 0)",
                                          {schema_relations()});
  if (sampled[0].is_null(0)) return;
  findings.fault(
      fmt::format("PostgreSQL keeps old samples of {}, which no erasure removes.",
                  sampled[0].text(0)),
      "A dump and restore drops them. Or run as a superuser, in psql: DELETE FROM pg_statistic "
      "USING pg_attribute WHERE starelid = attrelid AND staattnum = attnum AND attstattarget = 0;");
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
    examine_samples(connection, findings);
  }
  findings.otherwise_ok("It is up to date, and has every table, column, key, index and function.");
}

}  // namespace edgelink
