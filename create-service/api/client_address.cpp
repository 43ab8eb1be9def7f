#include "create-service/api/client_address.hpp"

#include <arpa/inet.h>

#include <algorithm>

#include "common/text.hpp"

namespace edgelink {
namespace {

constexpr std::array<unsigned char, 12> kMappedPrefix{0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0xFF, 0xFF};

// Some proxies write "192.0.2.1:4711" or "[2001:db8::1]:4711".
std::string_view without_port(std::string_view hop) {
  if (hop.starts_with('[')) return hop.substr(1, hop.find(']') - 1);
  return std::count(hop.begin(), hop.end(), ':') == 1 ? hop.substr(0, hop.find(':')) : hop;
}

}  // namespace

TrustedProxies::TrustedProxies(const Settings& settings) {
  for (const std::string& entry : settings.text_list("trusted_proxies")) {
    std::string_view prefix = entry;
    const auto address = parse_address(take_until(prefix, '/'));
    const unsigned width = entry.find(':') == std::string::npos ? 32 : 128;
    const auto bits = entry.find('/') == std::string::npos ? width : parse_number<unsigned>(prefix);
    if (!address || !bits || *bits > width) {
      settings.refuse("trusted_proxies", "has \"" + entry +
                                             "\", which is neither an address nor a network such "
                                             "as 10.0.0.0/8");
    }
    networks_.push_back({*address, *bits + 128 - width});
  }
}

std::optional<TrustedProxies::Address> TrustedProxies::parse_address(std::string_view text) {
  const std::string terminated(text);
  Address address{};
  if (inet_pton(AF_INET, terminated.c_str(), &address[kMappedPrefix.size()]) == 1) {
    std::copy(kMappedPrefix.begin(), kMappedPrefix.end(), address.begin());
  } else if (inet_pton(AF_INET6, terminated.c_str(), address.data()) != 1) {
    return std::nullopt;
  }
  return address;
}

std::string TrustedProxies::address_text(const Address& address) {
  std::array<char, INET6_ADDRSTRLEN> text{};
  const bool is_v4 = std::equal(kMappedPrefix.begin(), kMappedPrefix.end(), address.begin());
  inet_ntop(is_v4 ? AF_INET : AF_INET6, &address[is_v4 ? kMappedPrefix.size() : 0], text.data(),
            text.size());
  return text.data();
}

bool TrustedProxies::is_trusted(const Address& address) const {
  return std::any_of(networks_.begin(), networks_.end(), [&](const Network& network) {
    const unsigned whole = network.prefix_bits / 8;
    const unsigned rest = network.prefix_bits % 8;
    return std::equal(address.begin(), address.begin() + whole, network.address.begin()) &&
           (rest == 0 || (address[whole] ^ network.address[whole]) >> (8 - rest) == 0);
  });
}

std::string TrustedProxies::client_address(const std::string& peer,
                                           std::string_view forwarded_for) const {
  if (forwarded_for.empty()) return peer;
  std::optional<Address> client = parse_address(peer);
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

}  // namespace edgelink
