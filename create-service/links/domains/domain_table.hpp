#pragma once

#include "create-service/postgres/postgres.hpp"

namespace edgelink {

// A row of `domains`.
struct Domain {
  std::string key;       // what links store: empty for the default domain, else the host
  std::string host;      // as target_host() spells it
  std::string base_url;  // normalised, without a final '/'; may have a port and a path
  bool ignore_case = false;
  bool from_settings = false;

  bool operator==(const Domain&) const = default;
};

// Differs whenever the table does.
std::string domains_version(Database& database);
std::vector<Domain> stored_domains(Database& database);

// Each of these writes is logged, which makes edges read the table again.

// Adds the domains of the settings, or updates their URLs. The default one keeps its URL unless
// `replace_default`. It is a unique violation if a host would belong to two domains.
void copy_domains(Database& database, const std::vector<Domain>& configured, bool replace_default);

// Adds them, or replaces those with the same keys.
void store_domains(Database& database, const std::vector<Domain>& domains);

// False, with nothing deleted, if it has a link.
bool delete_domain(Database& database, const std::string& key);

bool domain_has_links(Database& database, const std::string& key);

// Up to `limit` codes with an ASCII capital. It reads all of the domain's codes if there are fewer.
std::vector<std::string> codes_with_capitals(Database& database, const std::string& key,
                                             std::int64_t limit);

}  // namespace edgelink
