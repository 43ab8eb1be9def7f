#include "create-service/abuse/stored_links.hpp"

#include "create-service/store/postgres.hpp"

namespace edgelink {
namespace {

constexpr std::size_t kLinksPerPage = 1000;

// `sql` selects the page after the position in $2..., and ends each row with its own position.
void for_each_link_page(Database& database, const std::string& sql, Params params,
                        const OnLinkPage& on_page) {
  constexpr int kFirstPositionColumn = 6;
  while (true) {
    const Result page = database.query(sql + " LIMIT " + std::to_string(kLinksPerPage), params);
    if (!on_page(stored_links(page)) || page.size() < kLinksPerPage) return;
    for (std::size_t i = 1; i < params.size(); ++i) {
      params[i] = page[page.size() - 1].text(kFirstPositionColumn + static_cast<int>(i) - 1);
    }
  }
}

}  // namespace

std::vector<StoredLink> stored_links(const Result& result) {
  std::vector<StoredLink> links;
  for (const Row row : result) {
    if (row.is_null(2)) continue;
    links.push_back(
        {{row.text(0), row.text(1)}, row.text(2), row.text(3), row.boolean(4), row.text(5)});
  }
  return links;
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

}  // namespace edgelink
