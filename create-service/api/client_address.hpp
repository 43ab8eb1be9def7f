#pragma once

#include <algorithm>
#include <boost/asio/ip/address.hpp>
#include <boost/asio/ip/network_v6.hpp>
#include <string>
#include <string_view>
#include <vector>

#include "common/text.hpp"
#include "create-service/base/settings.hpp"

namespace edgelink {

namespace ip = boost::asio::ip;

// Addresses are compared as IPv6, into which IPv4 is mapped. A scope is dropped.
inline ip::address_v6 as_v6(const ip::address& address) {
  return address.is_v4() ? ip::make_address_v6(ip::v4_mapped, address.to_v4())
                         : ip::address_v6(address.to_v6().to_bytes());
}

inline std::string address_text(const ip::address& address) {
  const ip::address_v6 v6 = as_v6(address);
  return v6.is_v4_mapped() ? ip::make_address_v4(ip::v4_mapped, v6).to_string() : v6.to_string();
}

// The `trusted_proxies` setting: whose X-Forwarded-For is believed.
class TrustedProxies {
 public:
  explicit TrustedProxies(const Settings& settings) {
    for (const std::string& entry : settings.text_list("trusted_proxies")) {
      std::string_view prefix = entry;
      const auto address = parse_address(take_until(prefix, '/'));
      const unsigned width = entry.find(':') == std::string::npos ? 32 : 128;
      const auto bits =
          entry.find('/') == std::string::npos ? width : parse_number<unsigned>(prefix);
      if (!address || !bits || *bits > width) {
        settings.refuse("trusted_proxies", "has \"" + entry +
                                               "\", which is neither an address nor a network such "
                                               "as 10.0.0.0/8");
      }
      networks_.push_back(ip::network_v6(*address, *bits + 128 - width).canonical());
    }
  }

  // The nearest hop that is not a trusted proxy. A client can forge only what lies beyond that.
  std::string client_address(const std::string& peer, std::string_view forwarded_for) const {
    if (forwarded_for.empty()) return peer;
    auto client = parse_address(peer);
    if (!client) return peer;
    while (!forwarded_for.empty() && is_trusted(*client)) {
      const std::size_t comma = forwarded_for.rfind(',');
      const auto hop = parse_address(without_port(trimmed(forwarded_for.substr(comma + 1))));
      if (!hop) break;
      client = hop;
      forwarded_for = forwarded_for.substr(0, comma == std::string_view::npos ? 0 : comma);
    }
    return address_text(*client);
  }

 private:
  static std::optional<ip::address_v6> parse_address(std::string_view text) {
    boost::system::error_code error;
    const ip::address address = ip::make_address(std::string(text), error);
    return error ? std::nullopt : std::optional(as_v6(address));
  }

  // Some proxies write "192.0.2.1:4711" or "[2001:db8::1]:4711".
  static std::string_view without_port(std::string_view hop) {
    if (hop.starts_with('[')) return hop.substr(1, hop.find(']') - 1);
    return std::count(hop.begin(), hop.end(), ':') == 1 ? hop.substr(0, hop.find(':')) : hop;
  }

  bool is_trusted(const ip::address_v6& address) const {
    return std::ranges::any_of(networks_, [&](const ip::network_v6& network) {
      return ip::network_v6(address, network.prefix_length()).canonical() == network;
    });
  }

  std::vector<ip::network_v6> networks_;
};

}  // namespace edgelink
