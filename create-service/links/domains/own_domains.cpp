// Whether a target leads back to one of our short domains.

#include <algorithm>
#include <filesystem>

#include "common/text.hpp"
#include "create-service/base/urls/url_host.hpp"
#include "create-service/links/domains/domains.hpp"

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

}  // namespace

bool leads_under(std::string_view base_url, const TargetParts& target) {
  const TargetParts own = split_target(base_url);
  const bool is_loopback = is_loopback_host(own.host);
  if (is_loopback ? !is_loopback_host(target.host) : own.host != target.host) return false;
  if (is_loopback || is_ip_host(own.host)) {
    // Port 80 commonly redirects to 443.
    const bool same_port =
        target.port == own.port || (target.default_port && (own.port == 80 || own.port == 443));
    if (!same_port) return false;
  }
  return location_path(target.path_and_query).starts_with(location_path(own.path_and_query));
}

bool leads_to_own_domain(const Domains& domains, const TargetParts& target) {
  if (is_loopback_host(target.host)) {
    return std::ranges::any_of(
        domains.all(), [&](const Domain& domain) { return leads_under(domain.base_url, target); });
  }
  const Domain* domain = domains.find_host(target.host);
  return domain != nullptr && leads_under(domain->base_url, target);
}

}  // namespace edgelink
