#include <boost/algorithm/string/replace.hpp>
#include <set>

#include "create-service/base/crypto.hpp"
#include "create-service/postgres/distribution.hpp"
#include "create-service/postgres/schema.hpp"

namespace edgelink {
namespace {

// The sound parts of current_schema(), each after the relation that it belongs to. They are
// compared by name, because PostgreSQL may word a definition differently after a dump and restore.
constexpr const char* kSchemaParts = R"(
  WITH here AS (SELECT oid FROM pg_namespace WHERE nspname = current_schema()),
  relations AS (
    SELECT c.oid, relname, relkind,
           CASE relkind WHEN 'r' THEN 'table ' WHEN 'p' THEN 'table ' WHEN 'S' THEN 'sequence '
                        ELSE 'view ' END
             || relname AS name
    FROM pg_class c JOIN here ON here.oid = relnamespace
    WHERE relkind IN ('r', 'p', 'v', 'm', 'S') AND NOT relispartition)
  SELECT name, parent, replace(repair, current_schema() || '.', '') FROM (
    SELECT name, '' AS parent, NULL AS repair FROM relations
    UNION ALL
    SELECT format('column %s.%s (%s%s%s)', relname, attname, format_type(atttypid, atttypmod),
                  CASE WHEN attnotnull THEN ', not null' END,
                  CASE WHEN atthasdef OR attidentity <> '' THEN ', with a default' END), name, NULL
    FROM relations JOIN pg_attribute ON attrelid = oid WHERE attnum > 0 AND NOT attisdropped
    UNION ALL
    SELECT format('%s %s of %s',
                  CASE contype WHEN 'p' THEN 'primary key' ELSE 'constraint' END, conname, relname),
           name, CASE WHEN $1 THEN format('ALTER TABLE %I ADD CONSTRAINT %I %s', relname, conname,
                                          pg_get_constraintdef(c.oid)) END
    FROM relations JOIN pg_constraint c ON conrelid = relations.oid WHERE contype <> 'n'
    UNION ALL
    SELECT 'index ' || indexrelid::regclass, name,
           CASE WHEN $1 THEN format('DROP INDEX IF EXISTS %s; %s', indexrelid::regclass,
                                    pg_get_indexdef(indexrelid)) END
    FROM relations JOIN pg_index ON indrelid = oid
    WHERE indisvalid AND NOT EXISTS (SELECT FROM pg_constraint
                                     WHERE conindid = indexrelid AND conrelid = indrelid)
    UNION ALL
    SELECT format('trigger %s of %s', tgname, relname), name,
           CASE WHEN $1 THEN format('DROP TRIGGER IF EXISTS %I ON %I; %s', tgname, relname,
                                    pg_get_triggerdef(t.oid)) END
    FROM relations JOIN pg_trigger t ON tgrelid = relations.oid
    WHERE NOT tgisinternal AND tgenabled <> 'D'
    UNION ALL
    SELECT format('function %s(%s)', proname, oidvectortypes(proargtypes)), '', NULL
    FROM pg_proc JOIN here ON here.oid = pronamespace
    UNION ALL
    SELECT format('value %s of the type %s', enumlabel, typname), '',
           format('ALTER TYPE %I ADD VALUE %L', typname, enumlabel)
    FROM pg_enum JOIN pg_type t ON t.oid = enumtypid JOIN here ON here.oid = typnamespace
  ) parts  -- A foreign key can be added only after the primary key that it refers to.
  ORDER BY name LIKE 'constraint %', parent, name)";

// A table that a migration gives its one row, which the service then only updates.
constexpr const char* kOneRowTables = R"(
  SELECT relname FROM pg_class c JOIN pg_attribute ON attrelid = c.oid
  WHERE relnamespace = (SELECT oid FROM pg_namespace WHERE nspname = current_schema())
    AND relkind = 'r' AND attname = 'only_row' AND has_table_privilege(c.oid, 'SELECT'))";

// PostgreSQL locks a table to print its definitions, so repairs are read only in the scratch
// schema.
std::vector<MissingPart> read_schema_parts(Connection& connection, bool with_repairs) {
  std::vector<MissingPart> parts;
  for (const Row row : connection.query(kSchemaParts, {with_repairs})) {
    parts.push_back({std::string(row.text(0)), std::string(row.text(2)), std::string(row.text(1))});
  }
  for (const Row row : connection.query(kOneRowTables)) {
    const std::string table(row.text(0));
    if (connection.query("SELECT FROM " + connection.identifier(table)).empty()) continue;
    parts.push_back({.name = "row of " + table, .parent = "table " + table});
  }
  return parts;
}

}  // namespace

std::vector<MissingPart> find_schema_damage(Connection& connection) {
  std::set<std::string> present;
  for (const MissingPart& found : read_schema_parts(connection, false)) {
    present.insert(found.name);
  }

  const bool has_shards = is_distributed(connection);
  // The scratch schema is of no concern to any Citus workers.
  const Transaction never_committed(connection,
                                    "BEGIN; SET LOCAL citus.propagate_set_commands = none; SET "
                                    "LOCAL citus.enable_ddl_propagation = off");
  const std::string scratch = "edgelink_check_" + random_text(12, "abcdefghijklmnopqrstuvwxyz");
  connection.run_script("CREATE SCHEMA " + scratch + "; SET LOCAL search_path = " + scratch);
  for (const Migration& migration : known_migrations()) {
    connection.run_script(
        boost::replace_all_copy(std::string(migration.sql), "INDEX CONCURRENTLY", "INDEX"));
  }
  if (has_shards) adapt_schema_to_citus(connection);
  std::vector<MissingPart> missing = read_schema_parts(connection, true);
  // The parts of a missing table go without saying.
  std::erase_if(missing, [&](const MissingPart& part) {
    return present.contains(part.name) || (!part.parent.empty() && !present.contains(part.parent));
  });
  return missing;
}

}  // namespace edgelink
