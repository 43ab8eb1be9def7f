#include "create-service/abuse/own_domains.hpp"

#include <algorithm>

#include "create-service/base/urls/url_host.hpp"

namespace edgelink {
namespace {

bool is_loopback_host(std::string_view host) {
  return host == "localhost" || host.ends_with(".localhost") || host == "[::1]" || host == "[::]" ||
         host == "0.0.0.0" || (host.starts_with("127.") && is_ip_host(host));
}

}  // namespace

OwnDomains::OwnDomains(const std::vector<Domain>& domains) {
  for (const Domain& domain : domains) {
    own_.push_back({domain.host, split_target(domain.base_url).port, is_ip_host(domain.host),
                    is_loopback_host(domain.host)});
  }
}

bool OwnDomains::contains(const TargetParts& target) const {
  return std::any_of(own_.begin(), own_.end(), [&](const Own& own) {
    if (!own.is_address && !own.is_loopback) return target.host == own.host;
    // Port 80 commonly redirects to 443.
    const bool same_port =
        target.port == own.port || (target.default_port && (own.port == 80 || own.port == 443));
    return same_port && (own.is_loopback ? is_loopback_host(target.host) : target.host == own.host);
  });
}

}  // namespace edgelink
