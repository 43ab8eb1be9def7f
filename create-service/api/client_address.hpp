#pragma once

#include <array>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "create-service/base/settings.hpp"

namespace edgelink {

// The `trusted_proxies` setting: whose X-Forwarded-For is believed.
class TrustedProxies {
 public:
  explicit TrustedProxies(const Settings& settings);

  // The nearest hop that is not a trusted proxy. A client can forge only what lies beyond that.
  std::string client_address(const std::string& peer, std::string_view forwarded_for) const;

 private:
  using Address = std::array<unsigned char, 16>;  // IPv4 is mapped into IPv6

  struct Network {
    Address address;
    unsigned prefix_bits;
  };

  static std::optional<Address> parse_address(std::string_view text);
  static std::string address_text(const Address& address);
  bool is_trusted(const Address& address) const;

  std::vector<Network> networks_;
};

}  // namespace edgelink
