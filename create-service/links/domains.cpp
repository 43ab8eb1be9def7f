#include "create-service/links/domains.hpp"

#include <algorithm>

#include "common/text.hpp"
#include "create-service/base/problem.hpp"
#include "create-service/base/settings.hpp"
#include "create-service/base/urls/target_url.hpp"

namespace edgelink {
namespace {

Domain read_domain(const Settings& settings, std::string_view setting, std::string_view base_url) {
  Domain domain;
  if (const char* fault = normalise_target(base_url, domain.base_url)) {
    settings.refuse(setting, std::string("has a URL that ") + fault);
  }
  if (domain.base_url.find_first_of("?#") != std::string::npos) {
    settings.refuse(setting, "must not have a query or a fragment");
  }
  domain.host = target_host(domain.base_url);
  if (domain.host.size() > kMaxDomainBytes) settings.refuse(setting, "has a host over 253 bytes");
  domain.base_url.erase(domain.base_url.find_last_not_of('/') + 1);
  return domain;
}

}  // namespace

Domains::Domains(const Settings& settings) {
  domains_.push_back(read_domain(settings, "base_url", settings.text("base_url")));
  for (const std::string& base_url : settings.text_list("domains")) {
    Domain domain = read_domain(settings, "domains", base_url);
    if (domain.host == domains_.front().host || find(domain.host) != nullptr) {
      settings.refuse("domains", "repeats the host " + domain.host + ", which is already listed");
    }
    domain.key = domain.host;
    domains_.push_back(std::move(domain));
  }
}

std::string Domains::key_of(std::string_view name) const {
  std::string host;
  if (name.empty()) return host;
  if (normalise_host_name(name, host) != nullptr || host.empty() || host.size() > kMaxDomainBytes) {
    throw bad_field("domain", "must be a host name, without a scheme or a port");
  }
  return host == domains_.front().host ? std::string() : host;
}

const std::string& Domains::configured_key_of(std::string_view name) const {
  if (const Domain* domain = find(key_of(name))) return domain->key;
  std::string hosts;
  for (const Domain& domain : domains_) {
    hosts.append(hosts.empty() ? "" : ", ").append(domain.host);
  }
  throw bad_field("domain", "is not one of the short domains: " + hosts);
}

const Domain* Domains::find(std::string_view key) const {
  const auto found = std::find_if(domains_.begin(), domains_.end(),
                                  [&](const Domain& domain) { return domain.key == key; });
  return found == domains_.end() ? nullptr : &*found;
}

std::string Domains::short_url(LinkKey key) const {
  const Domain* domain = find(key.domain);
  std::string url = domain != nullptr ? domain->base_url : "https://" + std::string(key.domain);
  return url.append(1, '/').append(percent_encoded(key.code, "/"));
}

}  // namespace edgelink
