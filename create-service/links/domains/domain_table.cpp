#include "create-service/links/domains/domain_table.hpp"

namespace edgelink {
namespace {

// Follows a WITH query named `written`.
constexpr const char* kLogIfAnyWritten = R"(
SELECT log_link_changes('{domains}', '{""}', '{""}') WHERE EXISTS (SELECT FROM written))";

}  // namespace

std::string domains_version(Database& database) {
  return std::string(
      database.query("SELECT concat(count(*), ' ', sum(xmin::text::bigint)) FROM domains")[0].text(
          0));
}

std::vector<Domain> stored_domains(Database& database) {
  std::vector<Domain> domains;
  for (const Row row :
       database.query("SELECT key, host, base_url, ignore_case, from_settings FROM domains")) {
    domains.push_back({std::string(row.text(0)), std::string(row.text(1)), std::string(row.text(2)),
                       row.boolean(3), row.boolean(4)});
  }
  return domains;
}

void copy_domains(Database& database, const std::vector<Domain>& configured, bool replace_default) {
  // A host belongs to one domain, so one that has become the default's gives up its own row. If it
  // has links it cannot, and the second statement fails.
  const std::string& host = configured.front().host;
  const bool gives_up_row = replace_default &&
                            !database.query("SELECT FROM domains WHERE key = $1", {host}).empty() &&
                            !domain_has_links(database, host);
  database.connection().batch({{"DELETE FROM domains WHERE key = $1 AND $2", {host, gives_up_row}},
                               {std::string(R"(
       WITH written AS (
         INSERT INTO domains AS old (key, host, base_url, from_settings)
         SELECT *, true FROM unnest($1::text[], $2::text[], $3::text[]) ORDER BY 1
         ON CONFLICT (key) DO UPDATE SET host = excluded.host, base_url = excluded.base_url
         WHERE old.base_url <> excluded.base_url AND (old.key <> '' OR $4)
         RETURNING 1))") + kLogIfAnyWritten,
                                {array_of(configured, &Domain::key),
                                 array_of(configured, &Domain::host),
                                 array_of(configured, &Domain::base_url), replace_default}}});
}

void store_domains(Database& database, const std::vector<Domain>& domains) {
  database.query(std::string(R"(
      WITH written AS (
        INSERT INTO domains (key, host, base_url, ignore_case, from_settings)
        SELECT * FROM unnest($1::text[], $2::text[], $3::text[], $4::boolean[], $5::boolean[])
        ON CONFLICT (key) DO UPDATE
        SET host = excluded.host, base_url = excluded.base_url, ignore_case = excluded.ignore_case,
            from_settings = excluded.from_settings
        RETURNING 1))") +
                     kLogIfAnyWritten,
                 {array_of(domains, &Domain::key), array_of(domains, &Domain::host),
                  array_of(domains, &Domain::base_url), array_of(domains, &Domain::ignore_case),
                  array_of(domains, &Domain::from_settings)});
}

bool delete_domain(Database& database, const std::string& key) {
  return !domain_has_links(database, key) &&
         !database
              .query(
                  std::string("WITH written AS (DELETE FROM domains WHERE key = $1 RETURNING 1)") +
                      kLogIfAnyWritten,
                  {key})
              .empty();
}

bool domain_has_links(Database& database, const std::string& key) {
  return !database.query("SELECT code FROM links WHERE domain = $1 ORDER BY code LIMIT 1", {key})
              .empty();
}

std::vector<std::string> codes_with_capitals(Database& database, const std::string& key,
                                             std::int64_t limit) {
  Connection connection = database.connection();
  connection.set_timeout(std::chrono::minutes(10));
  return connection
      .query(
          "SELECT ARRAY(SELECT code FROM links WHERE domain = $1 AND code <> lower(code) ORDER BY "
          "code LIMIT $2)",
          {key, limit})[0]
      .text_list(0);
}

}  // namespace edgelink
