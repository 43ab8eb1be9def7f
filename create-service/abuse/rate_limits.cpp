#include "create-service/abuse/rate_limits.hpp"

#include <arpa/inet.h>
#include <fmt/format.h>

#include <algorithm>
#include <array>

#include "common/text.hpp"
#include "create-service/base/metrics.hpp"
#include "create-service/base/settings.hpp"

namespace edgelink {
namespace {

Counter rate_limited{
    "edgelink_rate_limited_total", "Requests answered 429, by the limit reached.", {"limit"}};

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
Headers rate_limit_headers(const std::vector<Quota>& quotas) {
  std::string policies;
  for (const Quota& quota : quotas) {
    policies += fmt::format(R"({}"{}";q={};w={})", policies.empty() ? "" : ", ", quota.name,
                            quota.rate.count, quota.rate.window.count());
  }
  const Quota& tightest = *std::ranges::min_element(quotas, {}, &Quota::left);
  return {{"RateLimit-Policy", policies},
          {"RateLimit", fmt::format(R"("{}";r={};t={})", tightest.name,
                                    std::max<std::int64_t>(0, tightest.left()),
                                    whole_seconds(tightest.ends_in))}};
}

std::string excess_detail(const Quota& quota, std::int64_t needed) {
  const std::string rate = format_rate(quota.rate);
  if (quota.name == "authentication") {
    return fmt::format("this address has reached its limit of {} failed authentications", rate);
  }
  if (quota.left() > 0) {
    return fmt::format("this {} has {} left of its limit of {} creates, too few for {} links",
                       quota.name, quota.left(), rate, needed);
  }
  return fmt::format("this {} has reached its limit of {} creates", quota.name, rate);
}

// Of the limits that have been reached, it names the one that takes longest to reset.
Problem too_many_requests(const std::vector<Quota>& quotas, std::int64_t needed) {
  const auto wait = [&](const Quota& quota) {
    return quota.left() < needed ? whole_seconds(quota.ends_in) : 0;
  };
  const Quota& worst = *std::ranges::max_element(quotas, {}, wait);
  rate_limited.add({worst.name});
  Headers headers = rate_limit_headers(quotas);
  headers.emplace_back("Retry-After", std::to_string(wait(worst)));
  return {429, excess_detail(worst, needed), {}, headers};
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
  std::vector<Quota> quotas{{"key", caller.key_id, caller.rate.value_or(per_key_)},
                            {"address", client_network(address), per_address_}};
  std::erase_if(quotas, [](const Quota& quota) { return quota.rate.is_unlimited(); });
  // A batch that is larger than a whole limit can never pass, and a 429 would be retried for ever.
  // The quotas hold no counts yet, so left() is the whole limit.
  if (const Quota& least = *std::ranges::min_element(quotas, {}, &Quota::left);
      count > least.left()) {
    throw bad_field("links",
                    fmt::format("has {} valid items, more than this {}'s whole rate limit of "
                                "{}; send at most {} in a batch",
                                count, least.name, format_rate(least.rate), least.rate.count));
  }
  if (!counters_.take(quotas, count)) throw too_many_requests(quotas, count);
  return rate_limit_headers(quotas);
}

void RateLimits::admit_authentication(const std::string& address) {
  if (failed_authentication_.is_unlimited()) return;
  std::vector<Quota> quotas{{"authentication", client_network(address), failed_authentication_}};
  if (!counters_.has_room(quotas, 1)) throw too_many_requests(quotas, 1);
}

void RateLimits::count_failed_authentication(const std::string& address) {
  if (failed_authentication_.is_unlimited()) return;
  std::vector<Quota> quotas{{"authentication", client_network(address), failed_authentication_}};
  counters_.take(quotas, 1);
}

}  // namespace edgelink
