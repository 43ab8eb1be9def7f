#include "create-service/abuse/link_scans.hpp"

#include <fmt/format.h>

#include "create-service/postgres/sql_builder.hpp"

namespace edgelink {
namespace {

constexpr std::size_t kLinksPerPage = 1000;

// In both, $1 is the block's subject. The rest are the created_at, code and domain of the link
// before the page, and for a host its url and owner too.
constexpr const char* kPageOfHost = R"(
    (target_host_key(url) COLLATE "C", owner, created_at, code, domain)
        > (coalesce(target_host_key($5), host_key($1)), $6, $2, $3, $4)
    AND target_host_key(url) COLLATE "C" < left(host_key($1), -1) || '/'
    ORDER BY target_host_key(url) COLLATE "C", owner, created_at, code, domain)";
constexpr const char* kPageOfOwner = R"(
    owner = $1 AND (created_at, code, domain) > ($2, $3, $4) ORDER BY created_at, code, domain)";

// The index of rules' hosts has no order to page by, so the keys are read from it all at once.
Result keys_with_rule_to(Database& database, const std::string& host) {
  Connection connection = database.connection();
  connection.set_timeout(std::chrono::minutes(10));
  return connection.batch({steer_planner(Plan::kIndexes),
                           {R"(
      SELECT domain, code FROM links
      WHERE (rules IS NOT NULL OR expired_url IS NOT NULL)
        AND other_host_keys(rules, expired_url) @> ARRAY[host_key($1)]
        AND starts_with(target_host_key(url), host_key($1)) IS NOT TRUE)",
                            {host}}})[1];
}

}  // namespace

std::vector<Link> links_in(const Result& rows) {
  std::vector<Link> links;
  for (const Row row : rows) {
    links.push_back(link_from_row(row));
  }
  return links;
}

std::vector<Link> links_named_by(Database& database, const Result& rows, std::size_t first,
                                 std::size_t count) {
  std::vector<std::string_view> domains;
  std::vector<std::string_view> codes;
  for (std::size_t i = first; i < std::min(rows.size(), first + count); ++i) {
    domains.push_back(rows[i].text(0));
    codes.push_back(rows[i].text(1));
  }
  const std::string sql = fmt::format(R"(
      SELECT {} FROM unnest($1::text[], $2::text[]) AS named (domain, code)
      JOIN links USING (domain, code))",
                                      kLinkColumns);
  return links_in(
      database.connection().batch({steer_planner(Plan::kIndexProbes), {sql, {domains, codes}}})[1]);
}

void for_links_under(Database& database, const Block& block, const OnLinkPage& on_page) {
  const bool is_host = block.kind == "host";
  Statement next{fmt::format("SELECT {} FROM links WHERE {} LIMIT {}", kLinkColumns,
                             is_host ? kPageOfHost : kPageOfOwner, kLinksPerPage),
                 {block.subject, "-infinity", "", ""}};
  if (is_host) next.params.insert(next.params.end(), {std::nullopt, ""});
  while (true) {
    const std::vector<Link> page =
        links_in(database.connection().batch({steer_planner(Plan::kIndexOrder), next})[1]);
    if (!on_page(page)) return;
    if (page.size() < kLinksPerPage) break;
    const Link& last = page.back();
    next.params = {block.subject, last.created_at, last.code, last.domain};
    if (is_host) next.params.insert(next.params.end(), {last.url, last.owner});
  }
  if (!is_host) return;
  const Result keys = keys_with_rule_to(database, block.subject);
  for (std::size_t first = 0; first < keys.size(); first += kLinksPerPage) {
    if (!on_page(links_named_by(database, keys, first, kLinksPerPage))) return;
  }
}

}  // namespace edgelink
