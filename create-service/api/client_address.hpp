#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "create-service/base/settings.hpp"

namespace boost::asio::ip {
class address;
class address_v6;
class network_v6;
}  // namespace boost::asio::ip

namespace edgelink {

// An IPv4 address that is mapped into IPv6 is written as IPv4, and a scope is dropped.
std::string address_text(const boost::asio::ip::address& address);

// The `trusted_proxies` setting: whose X-Forwarded-For is believed.
class TrustedProxies {
 public:
  explicit TrustedProxies(const Settings& settings);
  ~TrustedProxies();

  // The nearest hop that is not a trusted proxy. A client can forge only what lies beyond that.
  std::string client_address(const std::string& peer, std::string_view forwarded_for) const;

 private:
  bool is_trusted(const boost::asio::ip::address_v6& address) const;

  std::vector<boost::asio::ip::network_v6> networks_;  // IPv4 is mapped into IPv6
};

}  // namespace edgelink
