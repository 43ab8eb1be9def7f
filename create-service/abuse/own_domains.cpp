#include "create-service/abuse/own_domains.hpp"

#include <algorithm>
#include <filesystem>

#include "common/text.hpp"
#include "create-service/base/urls/url_host.hpp"

namespace edgelink {
namespace {

bool is_loopback_host(std::string_view host) {
  return host == "localhost" || host.ends_with(".localhost") || host == "[::1]" || host == "[::]" ||
         host == "0.0.0.0" || (host.starts_with("127.") && is_ip_host(host));
}

// As NGINX sees a path when it picks a location: decoded, with slashes merged and dots resolved. It
// ends in '/', so that "/r" is a prefix of "/r/a" and not of "/rules".
std::string location_path(std::string_view path_and_query) {
  const std::string decoded = percent_decoded(path_and_query.substr(0, path_and_query.find('?')));
  return std::filesystem::path("/./" + decoded + "/").lexically_normal();
}

bool is_under(const Domain& domain, const TargetParts& target) {
  const TargetParts own = split_target(domain.base_url);
  if (is_ip_host(domain.host) || is_loopback_host(domain.host)) {
    // Port 80 commonly redirects to 443.
    const bool same_port =
        target.port == own.port || (target.default_port && (own.port == 80 || own.port == 443));
    if (!same_port) return false;
  }
  return location_path(target.path_and_query).starts_with(location_path(own.path_and_query));
}

}  // namespace

bool leads_to_own_domain(const Domains& domains, const TargetParts& target) {
  if (is_loopback_host(target.host)) {
    return std::ranges::any_of(domains.all(), [&](const Domain& domain) {
      return is_loopback_host(domain.host) && is_under(domain, target);
    });
  }
  const Domain* domain = domains.find_host(target.host);
  return domain != nullptr && is_under(*domain, target);
}

}  // namespace edgelink
