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

ClaimWatch::Verdict ClaimWatch::judge(const std::optional<RedisClaim>& claim,
                                      std::int64_t own_database_id,
                                      std::int64_t steady_ms) noexcept {
  constexpr std::int64_t kPatienceMs = 4 * kRedisClaimRenewalMs;
  if (!claim) return is_in_use_ ? Verdict::kInUse : Verdict::kFree;
  is_in_use_ |= renewals_ && claim->renewals != renewals_;
  if (claim->renewals != renewals_ || claim->retries != retries_) unchanged_since_ms_ = steady_ms;
  renewals_ = claim->renewals;
  retries_ = claim->retries;
  if (claim->lineage.database_id != own_database_id) return Verdict::kStrangers;
  if (is_in_use_) return Verdict::kInUse;
  return steady_ms - unchanged_since_ms_ < kPatienceMs ? Verdict::kTooEarly : Verdict::kFree;
}

std::string_view explanation_of(ClaimWatch::Verdict verdict) noexcept {
  switch (verdict) {
    case ClaimWatch::Verdict::kFree:
      break;
    case ClaimWatch::Verdict::kTooEarly:
      return "this Redis serves another timeline of this database, and is used once that one's "
             "service is seen to have stopped";
    case ClaimWatch::Verdict::kInUse:
      return "this Redis serves another running copy of this database; give each copy a Redis of "
             "its own, or stop the other and restart this one";
    case ClaimWatch::Verdict::kStrangers:
      return "this Redis serves another database; give each database a Redis of its own, or empty "
             "it if the other is gone for good";
  }
  return {};
}

}  // namespace edgelink
