#include "common/redis_claim.hpp"

#include "common/hash.hpp"
#include "common/text.hpp"

namespace edgelink {

RedisClaim RedisClaim::parse(std::string_view text) {
  const auto next = [&] { return parse_number<std::int64_t>(take_word(text)).value_or(0); };
  RedisClaim claim{.lineage = Lineage::parse(take_word(text)), .renewals = next()};
  while (!text.empty()) {
    claim.addresses.insert(next());
  }
  return claim;
}

std::string RedisClaim::text() const {
  std::string text = lineage.text() + ' ' + std::to_string(renewals);
  for (const std::int64_t address : addresses) {
    text += ' ' + std::to_string(address);
  }
  return text;
}

std::int64_t postgres_address(std::string_view host_and_port, std::string_view database_name) {
  constexpr int kBitsThatJsonLoses = 12;
  std::string address = ascii_lower(host_and_port).append("/").append(database_name);
  if (address.starts_with("localhost:")) address.replace(0, address.find(':'), "127.0.0.1");
  return static_cast<std::int64_t>(hash_bytes(address, 0) >> kBitsThatJsonLoses);
}

ClaimWatch::Verdict ClaimWatch::judge(const std::optional<RedisClaim>& claim,
                                      std::int64_t own_database_id,
                                      std::int64_t steady_ms) noexcept {
  constexpr std::int64_t kPatienceMs = 3 * kRedisClaimRenewalMs;
  if (!claim) return is_in_use_ ? Verdict::kInUse : Verdict::kFree;
  if (!renewals_) {
    renewals_ = claim->renewals;
    watched_since_ms_ = steady_ms;
  }
  is_in_use_ |= claim->renewals != renewals_;
  if (claim->lineage.database_id != own_database_id) return Verdict::kStrangers;
  if (is_in_use_) return Verdict::kInUse;
  return steady_ms - watched_since_ms_ < kPatienceMs ? Verdict::kTooEarly : Verdict::kFree;
}

std::string_view explanation_of(ClaimWatch::Verdict verdict) noexcept {
  switch (verdict) {
    case ClaimWatch::Verdict::kFree:
      break;
    case ClaimWatch::Verdict::kTooEarly:
      return "this Redis served the database before its last start, and is used once that "
             "timeline is seen to have ended";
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
