#include "create-service/abuse/link_scans.hpp"

#include "create-service/postgres/postgres.hpp"

namespace edgelink {
namespace {

constexpr std::size_t kLinksPerPage = 1000;

const std::string kStoredLinkColumns =
    "domain, code, url, owner, disabled_at IS NOT NULL, disabled_by, "
    "other_targets(rules, expired_url), expired_url IS NOT NULL, forward_path, forward_query";

// `sql` selects the page after the position in $2..., and ends each row with its own position.
// Returns whether it reached the end.
bool for_each_link_page(Database& database, const std::string& sql, Params params,
                        const OnLinkPage& on_page) {
  constexpr int kFirstPositionColumn = 10;
  while (true) {
    const Result page = database.query(sql + " LIMIT " + std::to_string(kLinksPerPage), params);
    if (!on_page(ScannedLinks(page).links)) return false;
    if (page.size() < kLinksPerPage) return true;
    for (std::size_t i = 1; i < params.size(); ++i) {
      params[i] = page[page.size() - 1].text(kFirstPositionColumn + static_cast<int>(i) - 1);
    }
  }
}

// The rules' index has no order to page by, so the keys are read from it all at once.
void for_links_with_rule_to(Database& database, std::string_view host, const OnLinkPage& on_page) {
  const Result keys = [&] {
    Connection connection = database.connection();
    connection.set_timeout(std::chrono::minutes(10));
    return connection.query(R"(
        SELECT domain, code FROM links
        WHERE (rules IS NOT NULL OR expired_url IS NOT NULL)
          AND other_host_keys(rules, expired_url) @> ARRAY[host_key($1)]
          AND starts_with(target_host_key(url), host_key($1)) IS NOT TRUE)",
                            {host});
  }();
  for (std::size_t next = 0; next < keys.size();) {
    std::vector<std::string_view> domains;
    std::vector<std::string_view> codes;
    for (; next < keys.size() && codes.size() < kLinksPerPage; ++next) {
      domains.push_back(keys[next].text(0));
      codes.push_back(keys[next].text(1));
    }
    const ScannedLinks page(database.query("SELECT " + kStoredLinkColumns +
                                               " FROM unnest($1::text[], $2::text[]) AS named "
                                               "(domain, code) JOIN links USING (domain, code)",
                                           {domains, codes}));
    if (!on_page(page.links)) return;
  }
}

}  // namespace

ScannedLinks::ScannedLinks(Result result) : rows(std::move(result)) {
  for (const Row row : rows) {
    if (row.is_null(2) && row.text_list(6).empty()) continue;
    links.push_back({{row.text(0), row.text(1)},
                     row.text(2),
                     row.text(3),
                     row.boolean(4),
                     row.text(5),
                     row.text_list(6),
                     row.boolean(7),
                     {.path = row.boolean(8), .query = row.boolean(9)}});
  }
}

void for_links_to_host(Database& database, std::string_view host, const OnLinkPage& on_page) {
  const std::string key = R"(target_host_key(url) COLLATE "C")";
  const std::string position = key + ", owner, created_at, code, domain";
  const bool reached_end =
      for_each_link_page(database,
                         "SELECT " + kStoredLinkColumns + ", " + position + " FROM links WHERE (" +
                             position + ") > (coalesce($2, host_key($1)), $3, $4, $5, $6) AND " +
                             key + " < left(host_key($1), -1) || '/' ORDER BY " + position,
                         {host, std::nullopt, "", "-infinity", "", ""}, on_page);
  if (reached_end) for_links_with_rule_to(database, host, on_page);
}

void for_links_of_owner(Database& database, std::string_view owner, const OnLinkPage& on_page) {
  const std::string position = "created_at, code, domain";
  for_each_link_page(database,
                     "SELECT " + kStoredLinkColumns + ", " + position +
                         " FROM links WHERE owner = $1 AND (" + position +
                         ") > ($2, $3, $4) ORDER BY " + position,
                     {owner, "-infinity", "", ""}, on_page);
}

ScannedLinks links_after(Database& database, LinkKey key, std::size_t limit) {
  return ScannedLinks(database.query(
      "SELECT " + kStoredLinkColumns +
          " FROM links WHERE (domain, code) > ($1, $2) ORDER BY domain, code LIMIT $3",
      {key.domain, key.code, limit}));
}

ScannedLinks most_clicked_lately(Database& database, std::int64_t count) {
  Connection connection = database.connection();
  connection.set_timeout(std::chrono::minutes(10));
  return ScannedLinks(connection.query("SELECT " + kStoredLinkColumns + R"(
      FROM (SELECT domain, code, sum(clicks) AS clicks FROM click_link_day_sums
            WHERE day >= (now() AT TIME ZONE 'UTC')::date - 1
            GROUP BY domain, code ORDER BY 3 DESC LIMIT $1) AS popular
      JOIN links USING (domain, code) ORDER BY clicks DESC)",
                                       {count}));
}

ScannedLinks links_logged_after(Database& database, std::int64_t seq, Duration age,
                                std::size_t limit) {
  // The first change is looked at alone, since nearly always it is too young. For an outer join
  // with `links`, Citus would copy the whole of that table to the coordinator.
  return ScannedLinks(
      database.query(R"(
      WITH changes AS MATERIALIZED (
        SELECT seq, domain, CASE WHEN kind IN ('create', 'alias', 'restore', 'edit') THEN code END AS code,
               bool_and(logged_at <= trusted_now() - $2::interval) OVER (ORDER BY seq) AS is_old
        FROM link_changes WHERE seq > $1
          AND (SELECT logged_at <= trusted_now() - $2::interval FROM link_changes WHERE seq > $1
               ORDER BY seq LIMIT 1)
        ORDER BY seq LIMIT $3),
      found AS MATERIALIZED (
        SELECT seq, url, owner, disabled_at, disabled_by, rules, expired_url, forward_path, forward_query
        FROM changes JOIN links USING (domain, code) WHERE is_old)
      SELECT )" + kStoredLinkColumns +
                         ", seq FROM changes LEFT JOIN found USING (seq) WHERE is_old ORDER BY seq",
                     {seq, age, limit}));
}

}  // namespace edgelink
