#include "create-service/takedown/redis_claimant.hpp"

#include <algorithm>
#include <array>
#include <thread>

#include "create-service/base/problem.hpp"

namespace edgelink {
namespace {

using enum ClaimWatch::Verdict;

constexpr std::size_t kMaxClaimedAddresses = 1000;
// An edge that lags less than this has just had an answer from its primary.
constexpr std::int64_t kLiveEdgeLagMs = 3000;

// A primary that was retired by making it read-only has no claim to renew.
constexpr const char* kOwnLineage = R"(
    SELECT lineage::text FROM link_log_head
    WHERE only_row AND NOT current_setting('transaction_read_only')::boolean)";

constexpr const char* kReplaceClaim = R"(
    if (redis.call('GET', KEYS[1]) or '') ~= ARGV[1] then return 0 end
    redis.call('SET', KEYS[1], ARGV[2])
    return 1)";

// Why Redis is not ours, in the order of ClaimWatch::Verdict.
constexpr std::array<const char*, 4> kClaimRefusals{
    "",
    "PostgreSQL has been restarted, restored or copied, so Redis is used only once no service has "
    "claimed it for 4 s",
    kRedisOfACopy, kRedisOfAStranger};

}  // namespace

ClaimWatch::Verdict ClaimWatch::judge(const std::optional<RedisClaim>& claim,
                                      std::int64_t own_database_id,
                                      std::int64_t steady_ms) noexcept {
  constexpr std::int64_t kPatienceMs = 4 * kRedisClaimRenewalMs;
  if (!claim) return is_in_use_ ? kInUse : kFree;
  is_in_use_ |= renewals_ && claim->renewals != renewals_;
  if (claim->renewals != renewals_ || claim->retries != retries_) unchanged_since_ms_ = steady_ms;
  renewals_ = claim->renewals;
  retries_ = claim->retries;
  if (claim->lineage.database_id != own_database_id) return kStrangers;
  if (is_in_use_) return kInUse;
  return steady_ms - unchanged_since_ms_ < kPatienceMs ? kTooEarly : kFree;
}

// The original's service may be down for a while, so its edges are asked too.
ClaimWatch::Verdict RedisClaimant::judge(const std::optional<RedisClaim>& held,
                                         const Lineage& own) {
  if (held && held->lineage.database_id == own.database_id &&
      (held->lineage.timeline == own.timeline || held->lineage.timeline == claimed_timeline_)) {
    return kFree;
  }
  if (claimed_timeline_ != 0) watch_.forget_use();
  const auto now_ms = std::chrono::steady_clock::now().time_since_epoch() / Duration(1);
  const ClaimWatch::Verdict verdict = watch_.judge(held, own.database_id, now_ms);
  if (verdict != kFree || !held) return verdict;
  const auto follows_the_holder = [&](const EdgeStatus& edge) {
    return edge.heartbeat && edge.heartbeat->timeline == held->lineage.timeline &&
           edge.heartbeat->log_lag_ms + (current_time() - edge.heard_at) / Duration(1) <
               kLiveEdgeLagMs;
  };
  return std::ranges::any_of(edges_.read(redis_), follows_the_holder) ? kInUse : kFree;
}

bool RedisClaimant::replace(const std::string& text, const RedisClaim& claim) {
  const RedisCommand command{"EVAL", kReplaceClaim, "1", std::string(kRedisClaimKey),
                             text,   claim.text()};
  return redis_.run(command).integer == 1;
}

// An outage of the original's database must not let a copy in. So while that lasts, the claim's
// `retries` rises to show that its service is still running.
Lineage RedisClaimant::own_lineage() try {
  const Result head = database_.query(kOwnLineage);
  if (head.empty()) throw Unavailable("PostgreSQL takes no writes");
  return Lineage::parse(head[0].text(0));
} catch (const Unavailable&) {
  if (claimed_timeline_ == 0) throw;
  const std::string text = redis_.run({"GET", std::string(kRedisClaimKey)}).text;
  RedisClaim claim = RedisClaim::parse(text);
  ++claim.retries;
  if (claim.lineage.timeline == claimed_timeline_) replace(text, claim);
  throw;
}

ClaimWatch::Verdict RedisClaimant::renew() {
  const Lineage own = own_lineage();
  const std::string text = redis_.run({"GET", std::string(kRedisClaimKey)}).text;
  const auto held = text.empty() ? std::nullopt : std::optional(RedisClaim::parse(text));
  if (const ClaimWatch::Verdict verdict = judge(held, own); verdict != kFree) return verdict;

  RedisClaim claim = held.value_or(RedisClaim{});
  claim.lineage = own;
  ++claim.renewals;
  if (claim.addresses.size() > kMaxClaimedAddresses) claim.addresses.clear();
  claim.addresses.insert(database_.connection().address());
  for (const EdgeStatus& edge : edges_.read(redis_, Duration(kRedisClaimRenewalMs))) {
    if (edge.heartbeat && own.includes(edge.heartbeat->timeline, 0)) {
      claim.addresses.insert(edge.heartbeat->postgres_address);
    }
  }
  if (!replace(text, claim)) return renew();  // another instance came in between
  watch_ = {};
  claimed_timeline_ = own.timeline;
  return kFree;
}

// An outage changes no verdict.
RedisClaimant::Standing RedisClaimant::try_to_renew() try {
  const ClaimWatch::Verdict verdict = renew();
  const std::lock_guard lock(mutex_);
  return standing_ = {verdict};
} catch (const std::runtime_error& error) {
  const std::lock_guard lock(mutex_);
  standing_.error = error.what();
  return standing_;
}

RedisClaimant::Standing RedisClaimant::standing() {
  constexpr Duration kPause(100);
  constexpr Duration kLongestWait(5000);
  std::call_once(started_, [&] {
    for (Duration waited(0); waited < kLongestWait; waited += kPause) {
      if (const Standing now = try_to_renew(); now.verdict != kTooEarly || !now.error.empty())
        break;
      std::this_thread::sleep_for(kPause);
    }
  });
  const std::lock_guard lock(mutex_);
  return standing_;
}

void RedisClaimant::require() {
  const Standing now = standing();
  if (!now.verdict) throw RedisUnavailable(now.error);
  if (now.verdict != kFree)
    throw RedisUnavailable(kClaimRefusals.at(static_cast<std::size_t>(*now.verdict)));
}

std::string RedisClaimant::refusal() {
  return kClaimRefusals.at(static_cast<std::size_t>(standing().verdict.value_or(kFree)));
}

Job RedisClaimant::job() {
  std::call_once(started_, [this] { try_to_renew(); });
  return {"redis_claim", Duration(kRedisClaimRenewalMs), [this](const std::stop_token&) {
            const auto verdict = try_to_renew().verdict;
            if (verdict == kInUse || verdict == kStrangers) require();
          }};
}

}  // namespace edgelink
