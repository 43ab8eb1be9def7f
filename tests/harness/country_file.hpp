#pragma once

#include <cstdint>
#include <string>
#include <string_view>

namespace edgelink::test {

// A MaxMind-format database for IPv4 that knows one network: `first_byte`.0.0.0/8 is in `country`.
// `flat` gives {"country_code": ...} in place of {"country": {"iso_code": ...}}.
inline std::string country_database_bytes(std::uint8_t first_byte, std::string_view country,
                                          bool flat = false) {
  const auto tagged = [](int type, std::size_t size) {
    return std::string(1, static_cast<char>(type << 5 | static_cast<int>(size)));
  };
  const auto text = [&](std::string_view value) { return tagged(2, value.size()).append(value); };
  const auto map = [&](std::size_t pairs) { return tagged(7, pairs); };
  const auto uint16 = [&](char value) { return tagged(5, 1) + value; };
  const auto uint32 = [&](char value) { return tagged(6, 1) + value; };

  // One node per bit, with two 24-bit records. The node count means "not found".
  constexpr char kNodes = 8;
  constexpr char kSeparatorBytes = 16;
  std::string file;
  for (int node = 0; node < kNodes; ++node) {
    const auto onward = static_cast<char>(node + 1 < kNodes ? node + 1 : kNodes + kSeparatorBytes);
    for (const int bit : {0, 1}) {
      file.append(2, '\0').push_back((first_byte >> (7 - node) & 1) == bit ? onward : kNodes);
    }
  }
  file.append(kSeparatorBytes, '\0');
  file += map(1) + (flat ? text("country_code") : text("country") + map(1) + text("iso_code"));
  file += text(country);

  file += "\xAB\xCD\xEFMaxMind.com" + map(9);
  file += text("node_count") + uint32(kNodes) + text("record_size") + uint16(24);
  file += text("ip_version") + uint16(4) + text("database_type") + text("Test-Country");
  file += text("binary_format_major_version") + uint16(2);
  file += text("binary_format_minor_version") + uint16(0);
  file += text("description") + map(0);
  file += text("languages") + tagged(0, 0) + '\x04';        // an empty array
  file += text("build_epoch") + tagged(0, 1) + "\x02\x01";  // a uint64
  return file;
}

}  // namespace edgelink::test
