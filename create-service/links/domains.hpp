#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "common/link_key.hpp"

namespace edgelink {

class Settings;

struct Domain {
  std::string key;       // what links store: empty for the default domain, else the host
  std::string host;      // as target_host() spells it
  std::string base_url;  // normalised, without a final '/'; may have a port and a path
};

// The short domains, from the settings `base_url` and `domains`.
class Domains {
 public:
  // Throws BadSetting.
  explicit Domains(const Settings& settings);

  // The default domain comes first.
  const std::vector<Domain>& all() const { return domains_; }

  // The key for what a user typed: "" and the default domain's host both give "". The domain need
  // not be configured, so that a retired domain's links can still be found and disabled. Throws a
  // 400 Problem if it is no host name.
  std::string key_of(std::string_view name) const;

  // The same for new links: a domain that is not configured is a 400 Problem too.
  const std::string& configured_key_of(std::string_view name) const;

  // Null if the key's domain is not configured.
  const Domain* find(std::string_view key) const;

  // Percent-encoded. A domain that is not configured is taken to be served over https.
  std::string short_url(LinkKey key) const;

 private:
  std::vector<Domain> domains_;
};

}  // namespace edgelink
