#include "create-service/links/domains/domains.hpp"

#include <fmt/format.h>

#include "common/code.hpp"
#include "common/text.hpp"
#include "create-service/base/problem.hpp"
#include "create-service/base/urls/url_host.hpp"

namespace edgelink {
namespace {

constexpr std::size_t kHostsInRefusal = 10;

Domain configured_domain(const Settings& settings, std::string_view setting,
                         std::string_view base_url) try {
  Domain domain = domain_at("", base_url);
  domain.from_settings = true;
  return domain;
} catch (const Problem& problem) {
  settings.refuse(setting, std::string("has a URL that") + problem.what());
}

// A URL's host may hold characters that no name in the DNS has, such as '*'.
bool can_be_visited(std::string_view host) {
  return is_ip_host(host) ||
         (host.find_first_not_of("abcdefghijklmnopqrstuvwxyz0123456789-_.") == std::string::npos &&
          !host.starts_with('.') && host.find("..") == std::string::npos);
}

// Links under the former host are in print, so it becomes an alias. Edges give an address, or a
// name without a dot, the default domain anyway.
void move_default_domain(DomainsByKey& stored, Connection& connection, const Domain& wanted) {
  Domain& domain = stored.at("");
  stored.erase(wanted.host);
  if (domain.host.find('.') != std::string::npos && !is_ip_host(domain.host) &&
      domain_has_links(connection, "")) {
    domain.aliases[domain.host] = domain.base_url;
  }
  domain.aliases.erase(wanted.host);
  domain.host = wanted.host;
  domain.base_url = wanted.base_url;
}

}  // namespace

std::string host_name(std::string_view typed) {
  std::string host;
  if (normalise_host_name(typed, host) != nullptr || host.empty() || host.size() > kMaxDomainBytes)
    throw bad_field("domain", "must be a host name, without a scheme or a port");
  return host;
}

Domain domain_at(std::string_view field, std::string_view base_url) {
  Domain domain;
  throw_if_fault(field, normalise_target(base_url, domain.base_url));
  if (domain.base_url.find_first_of("?#") != std::string::npos)
    throw bad_field(field, "must not have a query or a fragment");
  domain.key = domain.host = target_host(domain.base_url);
  if (domain.host.empty() || domain.host.size() > kMaxDomainBytes)
    throw bad_field(field, "must have a host of 1 to 253 bytes");
  domain.base_url.erase(domain.base_url.find_last_not_of('/') + 1);
  // A mistyped "https//go.example" with a scheme put before it is the host "https".
  if (!can_be_visited(domain.host) || domain.host == "http" || domain.host == "https")
    throw bad_field(field, "must have one host name, as https://go.example has");
  return domain;
}

Domains::Domains(const Settings& settings, Database* database)
    : database_(database),
      has_base_url_(settings.is_set("base_url")),
      is_loaded_(database == nullptr) {
  Domain& first = configured_[""] =
      configured_domain(settings, "base_url", settings.text("base_url"));
  first.key.clear();
  for (const std::string& base_url : settings.text_list("domains")) {
    const Domain domain = configured_domain(settings, "domains", base_url);
    if (domain.host == first.host || !configured_.emplace(domain.key, domain).second) {
      settings.refuse("domains", "repeats the host " + domain.host + ", which is already listed");
    }
  }
  for (const auto& [key, domain] : configured_) {
    put(by_key_, key, domain);
  }
}

void Domains::put(Index& index, const std::string& name, Domain domain) const {
  const Domain*& known = index[name];
  if (known == nullptr || *known != domain) known = &versions_.emplace_back(std::move(domain));
}

void Domains::refresh() const {
  const std::lock_guard one_at_a_time(refreshing_);
  std::string version = domains_version(*database_);
  if (version == version_) return;
  Connection connection = database_->connection();
  DomainsByKey wanted = stored_domains(connection);
  for (const auto& [key, configured] : configured_) {
    // This process's settings decide a URL. A command that was given none takes the service's.
    Domain& domain = wanted.emplace(key, configured).first->second;
    if (key.empty() && !has_base_url_) continue;
    domain.host = configured.host;
    domain.base_url = configured.base_url;
    domain.from_settings = true;
  }
  wanted.erase(wanted.at("").host);

  const std::unique_lock lock(mutex_);
  std::erase_if(by_key_, [&](const auto& known) { return !wanted.contains(known.first); });
  std::erase_if(by_alias_, [&](const auto& known) {
    const auto domain = wanted.find(known.second->key);
    return domain == wanted.end() || !domain->second.aliases.contains(known.first);
  });
  for (const auto& [key, domain] : wanted) {
    put(by_key_, key, domain);
    for (const auto& [host, base_url] : domain.aliases) {
      put(by_alias_, host, {key, host, base_url, domain.ignore_case, domain.from_settings});
    }
  }
  version_ = std::move(version);
  is_loaded_ = true;
}

void Domains::load_once() const {
  if (!is_loaded_) refresh();
}

void Domains::publish(bool replace_default) const try {
  edit_domains(*database_, [&](DomainsByKey& stored, Connection& connection) {
    for (const auto& [key, configured] : configured_) {
      Domain& domain = stored.emplace(key, configured).first->second;
      if (!key.empty()) domain.base_url = configured.base_url;
    }
    if (replace_default && has_base_url_)
      move_default_domain(stored, connection, configured_.at(""));
  });
  refresh();
} catch (const Problem& problem) {
  throw BadSetting(fmt::format(
      "base_url and domains give a host to another domain than the one that has its links, whose "
      "printed codes would then lead elsewhere ({}); `edgelink domains list` shows the domains",
      problem.what()));
}

bool Domains::is_retired(const Domain& domain) const {
  return domain.from_settings && !configured_.contains(domain.key);
}

std::vector<Domain> Domains::all() const {
  load_once();
  const std::shared_lock lock(mutex_);
  std::vector<Domain> domains;
  for (const auto& [key, domain] : by_key_) {
    if (!is_retired(*domain)) domains.push_back(*domain);
  }
  return domains;
}

std::size_t Domains::size() const {
  load_once();
  const std::shared_lock lock(mutex_);
  return by_key_.size();
}

const Domain* Domains::find_in(const Index& index, std::string_view name) const {
  load_once();
  const std::shared_lock lock(mutex_);
  const auto found = index.find(name);
  return found == index.end() ? nullptr : found->second;
}

const Domain* Domains::find(std::string_view key) const {
  const Domain* domain = find_in(by_key_, key);
  return domain == nullptr || is_retired(*domain) ? nullptr : domain;
}

const Domain* Domains::find_host(std::string_view host) const {
  if (host.empty()) return nullptr;
  if (const Domain* first = find(""); host == first->host) return first;
  const Domain* alias = find_in(by_alias_, host);
  return alias != nullptr ? alias : find(host);
}

const Domain* Domains::find_visited(std::string_view host) const {
  const Domain* listed = find_host(host);
  return listed == nullptr && host.starts_with("www.") ? find_host(host.substr(4)) : listed;
}

std::string Domains::key_of(std::string_view name) const {
  if (name.empty()) return {};
  const std::string host = host_name(name);
  const Domain* domain = find_host(host);
  return domain != nullptr ? domain->key : host;
}

const Domain& Domains::listed(std::string_view name) const {
  if (const Domain* domain = find(key_of(name))) return *domain;
  const std::shared_lock lock(mutex_);
  std::vector<std::string_view> hosts;
  for (auto known = by_key_.begin(); known != by_key_.end() && hosts.size() <= kHostsInRefusal;
       ++known) {
    if (!is_retired(*known->second)) hosts.emplace_back(known->second->host);
  }
  if (hosts.size() > kHostsInRefusal) hosts.back() = "...";
  throw bad_field("domain",
                  fmt::format("is not one of the short domains: {}", fmt::join(hosts, ", ")))
      .coded("unknown_domain");
}

bool Domains::ignores_case(std::string_view key) const {
  const Domain* domain = find_in(by_key_, key);
  return domain != nullptr && domain->ignore_case;
}

std::string Domains::stored_code(std::string_view key, std::string_view code) const {
  return ignores_case(key) ? ascii_lower(code) : std::string(code);
}

std::string Domains::short_url(LinkKey key) const {
  const Domain* domain = find_in(by_key_, key.domain);
  std::string url = domain != nullptr ? domain->base_url : "https://" + std::string(key.domain);
  return url.append(1, '/').append(percent_encoded(key.code, "/"));
}

LinkAddress Domains::locate(std::string_view domain, std::string_view code_or_url) const {
  LinkAddress address{key_of(domain), std::string(code_or_url)};
  // No code has "//" in it, so whatever reads as a URL is one.
  if (std::string url; normalise_target(code_or_url, url) == nullptr) {
    const TargetParts parts = split_target(url);
    const Domain* visited = find_visited(parts.host);
    const std::string key = visited != nullptr ? visited->key : key_of(parts.host);
    if (!domain.empty() && key != address.domain)
      throw bad_field("domain", "is not the short URL's");
    address.domain = key;
    const std::string path =
        percent_decoded(parts.path_and_query.substr(0, parts.path_and_query.find('?')));
    const std::string start =
        visited != nullptr ? visited->base_url + '/' : short_url({address.domain, ""});
    const std::string prefix = percent_decoded(split_target(start).path_and_query);
    const auto named = path.starts_with(prefix)
                           ? code_in_path(std::string_view(path).substr(prefix.size()))
                           : std::nullopt;
    if (!named) throw not_found("this is not a short URL: those start with " + start);
    address.code = named->code;
  }
  address.code = stored_code(address.domain, address.code);
  return address;
}

std::vector<std::string> Domains::configured_keys_of(std::vector<std::string> names) const {
  for (std::string& name : names) {
    name = configured_key_of(name);
  }
  return names;
}

}  // namespace edgelink
