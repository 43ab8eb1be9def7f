#pragma once

#include <algorithm>
#include <array>
#include <map>

#include "create-service/postgres/postgres.hpp"

namespace edgelink {

// A row of `domains`, with its rows of `domain_aliases`.
struct Domain {
  std::string key;       // what links store: empty for the default domain, else the host
  std::string host;      // as target_host() spells it
  std::string base_url;  // normalised, without a final '/'; may have a port and a path
  bool ignore_case = false;
  bool from_settings = false;
  std::optional<std::string> root_url;             // where its bare name leads,
  std::optional<std::string> not_found_url;        // an unknown code,
  std::optional<std::string> expired_url;          // and an expired link without one of its own
  std::optional<std::vector<std::string>> owners;  // unset: everyone
  std::map<std::string, std::string> aliases;      // each other host, and its base URL

  // Whether the owner may make links on it. Admins always may.
  bool is_open_to(std::string_view owner) const {
    return !owners || std::ranges::find(*owners, owner) != owners->end();
  }

  bool operator==(const Domain&) const = default;
};

inline constexpr std::array<std::pair<const char*, std::optional<std::string> Domain::*>, 3>
    kDomainFallbacks{{{"root_url", &Domain::root_url},
                      {"not_found_url", &Domain::not_found_url},
                      {"expired_url", &Domain::expired_url}}};

using DomainsByKey = std::map<std::string, Domain, std::less<>>;

// Differs whenever the tables do.
std::string domains_version(Database& database);
DomainsByKey stored_domains(Connection& connection);

// The only way to write domains. `edit` changes the list as it is now, and may use the connection.
// What it changed is then checked, stored and logged, which makes edges read the list again. It
// throws a Problem if that would break a link, or give a host to two domains. Returns whether
// anything changed.
bool edit_domains(Database& database, const std::function<void(DomainsByKey&, Connection&)>& edit);

bool domain_has_links(Connection& connection, const std::string& key);

}  // namespace edgelink
