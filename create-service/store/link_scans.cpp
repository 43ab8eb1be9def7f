#include "create-service/store/link_scans.hpp"

#include "create-service/store/postgres.hpp"

namespace edgelink {
namespace {

constexpr std::size_t kLinksPerPage = 1000;

const std::string kStoredLinkColumns =
    "domain, code, url, owner, disabled_at IS NOT NULL, disabled_by";

// `sql` selects the page after the position in $2..., and ends each row with its own position.
void for_each_link_page(Database& database, const std::string& sql, Params params,
                        const OnLinkPage& on_page) {
  constexpr int kFirstPositionColumn = 6;
  while (true) {
    const Result page = database.query(sql + " LIMIT " + std::to_string(kLinksPerPage), params);
    if (!on_page(ScannedLinks(page).links) || page.size() < kLinksPerPage) return;
    for (std::size_t i = 1; i < params.size(); ++i) {
      params[i] = page[page.size() - 1].text(kFirstPositionColumn + static_cast<int>(i) - 1);
    }
  }
}

}  // namespace

ScannedLinks::ScannedLinks(Result result) : rows(std::move(result)) {
  for (const Row row : rows) {
    if (row.is_null(2)) continue;
    links.push_back(
        {{row.text(0), row.text(1)}, row.text(2), row.text(3), row.boolean(4), row.text(5)});
  }
}

void for_links_to_host(Database& database, std::string_view host, const OnLinkPage& on_page) {
  const std::string key = R"(target_host_key(url) COLLATE "C")";
  const std::string position = key + ", owner, created_at, code, domain";
  for_each_link_page(database,
                     "SELECT " + kStoredLinkColumns + ", " + position + " FROM links WHERE (" +
                         position + ") > (coalesce($2, host_key($1)), $3, $4, $5, $6) AND " + key +
                         " < left(host_key($1), -1) || '/' ORDER BY " + position,
                     {host, std::nullopt, "", "-infinity", "", ""}, on_page);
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

ScannedLinks links_logged_between(Database& database, std::int64_t after, std::int64_t through,
                                  std::size_t limit) {
  return ScannedLinks(database.query("SELECT " + kStoredLinkColumns + R"(, seq
      FROM (SELECT seq, domain, CASE WHEN kind IN ('create', 'alias', 'restore') THEN code END AS code
            FROM link_changes WHERE seq > $1 AND seq <= $2 ORDER BY seq LIMIT $3) AS changes
      LEFT JOIN links USING (domain, code) ORDER BY seq)",
                                     {after, through, limit}));
}

std::optional<std::int64_t> first_change_after(Database& database, std::int64_t seq) {
  return database.query("SELECT min(seq) FROM link_changes WHERE seq > $1", {seq})[0]
      .optional_integer(0);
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

}  // namespace edgelink
