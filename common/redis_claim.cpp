#include "common/redis_claim.hpp"

#include <sys/utsname.h>

#include "common/hash.hpp"
#include "common/text.hpp"

namespace edgelink {

RedisClaim RedisClaim::parse(std::string_view text) {
  const auto next = [&] { return parse_number<std::int64_t>(take_word(text)).value_or(0); };
  RedisClaim claim{
      .lineage = Lineage::parse(take_word(text)), .renewals = next(), .retries = next()};
  while (!text.empty()) {
    claim.addresses.insert(next());
  }
  return claim;
}

std::string RedisClaim::text() const {
  std::string text =
      lineage.text() + ' ' + std::to_string(renewals) + ' ' + std::to_string(retries);
  for (const std::int64_t address : addresses) {
    text += ' ' + std::to_string(address);
  }
  return text;
}

std::int64_t postgres_address(std::string_view host_and_port, std::string_view database_name) {
  constexpr int kBitsThatJsonLoses = 12;
  std::string address = ascii_lower(host_and_port).append("/").append(database_name);
  if (address.starts_with("localhost:")) address.replace(0, address.find(':'), "127.0.0.1");
  if (address.starts_with("127.") || address.starts_with("::1:") || address.starts_with('/')) {
    utsname machine{};
    uname(&machine);
    address.append(" on ").append(machine.nodename);
  }
  return static_cast<std::int64_t>(hash_bytes(address, 0) >> kBitsThatJsonLoses);
}

}  // namespace edgelink
