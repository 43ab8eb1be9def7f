#include "create-service/abuse/rate_limits.hpp"

#include <arpa/inet.h>
#include <fmt/core.h>
#include <fmt/format.h>

#include <algorithm>
#include <array>

#include "common/text.hpp"
#include "create-service/abuse/metrics.hpp"
#include "create-service/base/settings.hpp"

namespace edgelink {
namespace {

constexpr std::string_view kKeyLimit = "key";
constexpr std::string_view kAddressLimit = "address";
constexpr std::string_view kAuthenticationLimit = "authentication";

// An IPv6 client commonly holds a whole /64.
std::string client_network(const std::string& address) {
  in6_addr parsed{};
  if (inet_pton(AF_INET6, address.c_str(), &parsed) != 1) return address;
  std::array<char, INET_ADDRSTRLEN> ipv4{};
  if (IN6_IS_ADDR_V4MAPPED(&parsed)) {
    return inet_ntop(AF_INET, &parsed.s6_addr[12], ipv4.data(), ipv4.size());
  }
  return to_hex({reinterpret_cast<const char*>(parsed.s6_addr), 8});
}

std::int64_t whole_seconds(Duration duration) {
  return std::max<std::int64_t>(1, std::chrono::ceil<std::chrono::seconds>(duration).count());
}

// As draft-ietf-httpapi-ratelimit-headers has them. RateLimit names the tightest.
Headers rate_limit_headers(const std::vector<Quota>& quotas, const std::vector<WindowUse>& uses) {
  std::string policies;
  std::size_t tightest = 0;
  const auto remaining = [&](std::size_t i) { return quotas[i].rate.count - uses[i].used; };
  for (std::size_t i = 0; i < quotas.size(); ++i) {
    policies += fmt::format(R"({}"{}";q={};w={})", i > 0 ? ", " : "", quotas[i].name,
                            quotas[i].rate.count, quotas[i].rate.window.count());
    if (remaining(i) < remaining(tightest)) tightest = i;
  }
  return {{"RateLimit-Policy", policies},
          {"RateLimit", fmt::format(R"("{}";r={};t={})", quotas[tightest].name,
                                    std::max<std::int64_t>(0, remaining(tightest)),
                                    whole_seconds(uses[tightest].ends_in))}};
}

std::string excess_detail(const Quota& quota, WindowUse use, std::int64_t needed) {
  const std::string rate = format_rate(quota.rate);
  if (quota.name == kAuthenticationLimit) {
    return fmt::format("this address has reached its limit of {} failed authentications", rate);
  }
  if (use.used < quota.rate.count) {
    return fmt::format("this {} has {} left of its limit of {} creates, too few for {} links",
                       quota.name, quota.rate.count - use.used, rate, needed);
  }
  return fmt::format("this {} has reached its limit of {} creates", quota.name, rate);
}

Headers headers_or_throw(const std::vector<Quota>& quotas, const Allowance& allowance,
                         std::int64_t needed) {
  Headers headers = rate_limit_headers(quotas, allowance.uses);
  if (allowance.granted) return headers;
  // Of the limits that are in the way, the one that stays so for longest.
  const auto wait = [&](std::size_t i) {
    const bool full = allowance.uses[i].used + needed > quotas[i].rate.count;
    return full ? whole_seconds(allowance.uses[i].ends_in) : 0;
  };
  std::size_t worst = 0;
  for (std::size_t i = 1; i < quotas.size(); ++i) {
    if (wait(i) > wait(worst)) worst = i;
  }
  abuse_metrics::rate_limited.add({quotas[worst].name});
  headers.emplace_back("Retry-After", std::to_string(wait(worst)));
  throw Problem(429, excess_detail(quotas[worst], allowance.uses[worst], needed), {}, headers);
}

// Not a 429, which would have the client wait and retry for ever.
void refuse_if_it_can_never_fit(const std::vector<Quota>& quotas, std::int64_t needed) {
  const auto least =
      std::min_element(quotas.begin(), quotas.end(),
                       [](const auto& a, const auto& b) { return a.rate.count < b.rate.count; });
  if (least == quotas.end() || needed <= least->rate.count) return;
  throw bad_field("links",
                  fmt::format("has {} valid items, more than this {}'s whole rate limit of "
                              "{}; send at most {} in a batch",
                              needed, least->name, format_rate(least->rate), least->rate.count));
}

}  // namespace

RateLimits::RateLimits(const Settings& settings, Redis* redis)
    : per_key_(settings.rate("abuse.creates_per_key")),
      per_address_(settings.rate("abuse.creates_per_address")),
      failed_authentication_(settings.rate("abuse.failed_authentications")),
      counters_(redis, settings.duration("abuse.redis_timeout")) {}

bool RateLimits::is_exempt(const Caller& caller) const {
  return caller.rate ? caller.rate->is_unlimited()
                     : per_key_.is_unlimited() && per_address_.is_unlimited();
}

Headers RateLimits::take_creates(const Caller& caller, const std::string& address,
                                 std::int64_t count) {
  if (is_exempt(caller)) return {};
  std::vector<Quota> quotas{{kKeyLimit, caller.key_id, caller.rate.value_or(per_key_)},
                            {kAddressLimit, client_network(address), per_address_}};
  std::erase_if(quotas, [](const Quota& quota) { return quota.rate.is_unlimited(); });
  refuse_if_it_can_never_fit(quotas, count);
  return headers_or_throw(quotas, counters_.take(quotas, count), count);
}

void RateLimits::admit_authentication(const std::string& address) {
  if (failed_authentication_.is_unlimited()) return;
  const std::vector<Quota> quotas{authentication_quota(address)};
  headers_or_throw(quotas, counters_.known_room(quotas, 1), 1);
}

void RateLimits::count_failed_authentication(const std::string& address) {
  if (failed_authentication_.is_unlimited()) return;
  counters_.take({authentication_quota(address)}, 1);
}

Quota RateLimits::authentication_quota(const std::string& address) const {
  return {kAuthenticationLimit, client_network(address), failed_authentication_};
}

}  // namespace edgelink
