#include "create-service/links/domains/domain_table.hpp"

#include <fmt/format.h>

#include <set>

#include "common/domain_list.hpp"
#include "create-service/base/problem.hpp"

namespace edgelink {
namespace {

constexpr std::int64_t kCodesInRefusal = 20;
// Looking for capitals may read every code of a domain.
constexpr Duration kDomainEditTimeout = std::chrono::minutes(10);
constexpr Duration kDomainLockTimeout = std::chrono::seconds(30);

// Waits for the transactions that are making links on the domain, and holds up later ones until the
// commit. On Citus a link that was committed a moment ago may still be only in the outbox.
void hold_up_new_links(Connection& connection, const std::string& key) {
  const std::vector<Result> results =
      connection.batch({{"SELECT pg_advisory_xact_lock(domain_lock($1))", {key}},
                        {"SELECT FROM link_outbox WHERE domain = $1 LIMIT 1", {key}}});
  if (!results[1].empty()) throw Unavailable("links of this domain are still being committed");
}

// Edges look such a domain's codes up in lower case, so a link with a capital would be lost, or its
// visitors sent to another link.
void refuse_capitals(Connection& connection, const Domain& domain) {
  std::vector<std::string> codes =
      connection
          .query(R"(SELECT ARRAY(SELECT code FROM links WHERE domain = $1 AND code <> lower(code)
                                 ORDER BY code LIMIT $2))",
                 {domain.key, kCodesInRefusal + 1})[0]
          .text_list(0);
  if (codes.empty()) return;
  if (std::ssize(codes) > kCodesInRefusal) codes.back() = "and more";
  throw conflict(
      fmt::format(
          "{} cannot ignore case, since these links have capitals and would stop working: {}",
          domain.host, fmt::join(codes, ", ")),
      "ignore_case")
      .coded("domain_has_links");
}

void check_change_of_case(Connection& connection, const Domain& domain) {
  hold_up_new_links(connection, domain.key);
  if (domain.ignore_case) return refuse_capitals(connection, domain);
  if (!domain_has_links(connection, domain.key)) return;
  throw conflict(
      domain.host + " must go on ignoring case, since its links may be printed in capitals",
      "ignore_case")
      .coded("domain_has_links");
}

void check_hosts(const DomainsByKey& domains) {
  std::set<std::string_view> hosts;
  const auto take = [&](const std::string& host) {
    if (hosts.insert(host).second) return;
    throw conflict(host + " is a short domain already, or an alias of one", "base_url")
        .coded("domain_exists");
  };
  for (const auto& [key, domain] : domains) {
    take(domain.host);
    for (const auto& [alias, base_url] : domain.aliases) {
      take(alias);
    }
  }
  if (hosts.size() > kMaxDomains)
    throw conflict("there may be at most 10,000 domains and aliases", "base_url");
}

}  // namespace

std::string domains_version(Database& database) {
  return std::string(
      database.query("SELECT concat(count(*), ' ', sum(xmin::text::bigint)) FROM domains")[0].text(
          0));
}

DomainsByKey stored_domains(Connection& connection) {
  DomainsByKey domains;
  for (const Row row : connection.query(R"(
      SELECT domains.*, alias.host AS alias, alias.base_url AS alias_url
      FROM domains LEFT JOIN domain_aliases AS alias ON domain = key)")) {
    const auto [found, is_new] = domains.try_emplace(std::string(row.text("key")));
    Domain& domain = found->second;
    if (is_new) {
      domain = {found->first, std::string(row.text("host")), std::string(row.text("base_url")),
                row.boolean("ignore_case"), row.boolean("from_settings")};
      for (const auto& [name, url] : kDomainFallbacks) {
        domain.*url = row.optional_text(name);
      }
      if (!row.is_null("owners")) domain.owners = row.text_list("owners");
    }
    if (!row.is_null("alias")) domain.aliases.emplace(row.text("alias"), row.text("alias_url"));
  }
  return domains;
}

bool edit_domains(Database& database, const std::function<void(DomainsByKey&, Connection&)>& edit) {
  Connection connection = database.connection();
  Transaction transaction(connection, begin_write(kDomainLockTimeout));
  transaction.run({{"SELECT pg_advisory_xact_lock(hashtext('edgelink domains'), 0)"}});
  const DomainsByKey before = stored_domains(connection);
  DomainsByKey after = before;
  edit(after, connection);
  if (after == before) return false;
  check_hosts(after);

  // A changed domain is written anew, with its aliases. All deletions go first, so that a host can
  // move from one row to another.
  connection.set_timeout(kDomainEditTimeout);
  for (const auto& [key, domain] : before) {
    const auto kept = after.find(key);
    if (kept != after.end() && kept->second == domain) continue;
    transaction.defer({"DELETE FROM domains WHERE key = $1", {key}});
    if (kept != after.end()) continue;
    hold_up_new_links(connection, key);
    if (domain_has_links(connection, key))
      throw conflict(domain.host + " has links, so it must stay").coded("domain_has_links");
  }
  for (const auto& [key, domain] : after) {
    const auto old = before.find(key);
    if (old != before.end() && old->second == domain) continue;
    if (domain.ignore_case != (old != before.end() && old->second.ignore_case))
      check_change_of_case(connection, domain);
    transaction.defer({R"(INSERT INTO domains (key, host, base_url, ignore_case, from_settings,
                                               root_url, not_found_url, expired_url, owners)
                          VALUES ($1, $2, $3, $4, $5, $6, $7, $8, $9))",
                       {key, domain.host, domain.base_url, domain.ignore_case, domain.from_settings,
                        domain.root_url, domain.not_found_url, domain.expired_url, domain.owners}});
    for (const auto& [alias, base_url] : domain.aliases) {
      transaction.defer({"INSERT INTO domain_aliases (host, domain, base_url) VALUES ($1, $2, $3)",
                         {alias, key, base_url}});
    }
  }
  const Result size = transaction.run({{"SELECT octet_length(list) FROM edge_domains"}}).back();
  if (std::cmp_greater(size[0].integer(0), kMaxDomainListBytes))
    throw conflict("the domains' hosts and fallbacks may take at most 8 MiB in all");
  // An empty code has CDNs purged, which the first list does not need.
  transaction.commit({{R"(SELECT log_link_changes('{domains}', '{""}', ARRAY[$1::text]))",
                       {before.empty() ? "first" : ""}}});
  return true;
}

bool domain_has_links(Connection& connection, const std::string& key) {
  return !connection.query("SELECT code FROM links WHERE domain = $1 ORDER BY code LIMIT 1", {key})
              .empty();
}

}  // namespace edgelink
