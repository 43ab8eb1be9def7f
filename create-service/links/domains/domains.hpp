#pragma once

#include <atomic>
#include <deque>
#include <mutex>
#include <shared_mutex>

#include "common/link_key.hpp"
#include "create-service/base/settings.hpp"
#include "create-service/base/urls/target_url.hpp"
#include "create-service/links/domains/domain_table.hpp"

namespace edgelink {

// A host as a user typed it, in the spelling of target_host(). Throws a Problem.
std::string host_name(std::string_view typed);

// A domain other than the default one, from what its short links start with. Throws a Problem that
// names `field`.
Domain domain_at(std::string_view field, std::string_view base_url);

// A link's key, which owns its text.
struct LinkAddress {
  std::string domain;
  std::string code;

  LinkKey key() const { return {domain, code}; }
  auto operator<=>(const LinkAddress&) const = default;
};

// The short domains that take new links: those of the settings `base_url` and `domains`, and those
// that were added to the database. Thread-safe. The first question reads the database, and throws
// Unavailable if it cannot. A Domain that it hands out stays valid, and never changes.
class Domains {
 public:
  // Without a database, it knows only the settings. Throws BadSetting.
  explicit Domains(const Settings& settings, Database* database = nullptr);

  // The default domain comes first, and the others by their hosts.
  std::vector<Domain> all() const;
  std::size_t size() const;

  // Null if there is none.
  const Domain* find(std::string_view key) const;
  // For an alias, its domain with the alias's own host and base URL.
  const Domain* find_host(std::string_view host) const;
  // The same for a host that a visitor asked. Edges take `www.` plus a listed host for that host.
  const Domain* find_visited(std::string_view host) const;

  // The key for a host or an alias that a user typed. "" means the default domain. The domain need
  // not be listed, so that a retired domain's links can still be found and disabled. Throws a
  // Problem if it is no host name.
  std::string key_of(std::string_view name) const;

  // The same for new links: a domain that is not listed is a Problem too.
  const Domain& listed(std::string_view name) const;
  const std::string& configured_key_of(std::string_view name) const { return listed(name).key; }
  std::vector<std::string> configured_keys_of(std::vector<std::string> names) const;

  // It was in the settings, and no longer is.
  bool is_retired(const Domain& domain) const;

  bool ignores_case(std::string_view key) const;

  // The code as it is stored: in lower case, if its domain ignores case.
  std::string stored_code(std::string_view key, std::string_view code) const;

  // Percent-encoded. A domain that was never listed is taken to be served over https.
  std::string short_url(LinkKey key) const;

  // What a user named: a code on `domain`, or a short URL.
  LinkAddress locate(std::string_view domain, std::string_view code_or_url) const;

  // Reads the database again, if it has changed.
  void refresh() const;

  // Copies the settings' domains into the database, where edges read them, and refreshes. Only the
  // service may `replace_default`: a command might have been given other settings. Throws
  // BadSetting.
  void publish(bool replace_default) const;

 private:
  using Index = std::map<std::string, const Domain*, std::less<>>;

  const Domain* find_in(const Index& index, std::string_view name) const;
  void load_once() const;
  void put(Index& index, const std::string& name, Domain domain) const;

  Database* database_;
  bool has_base_url_;
  DomainsByKey configured_;

  mutable std::mutex refreshing_;
  mutable std::string version_;
  mutable std::atomic<bool> is_loaded_;
  mutable std::shared_mutex mutex_;
  mutable std::deque<Domain> versions_;  // each that a domain has had, so that pointers stay valid
  mutable Index by_key_;                 // retired domains too
  mutable Index by_alias_;
};

// Whether a target has this base URL's host, and lies under its path. A name counts on every port.
// An address, or any spelling of loopback, counts only on its own, since such hosts serve many
// things.
bool leads_under(std::string_view base_url, const TargetParts& target);

// The same for any short domain or alias. `www.` plus one of those is often a site on another
// server, so it counts only if it is listed itself.
bool leads_to_own_domain(const Domains& domains, const TargetParts& target);

}  // namespace edgelink
