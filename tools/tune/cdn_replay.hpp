#pragma once

#include <algorithm>
#include <array>
#include <map>

#include "common/hash.hpp"
#include "common/text.hpp"
#include "tools/tune/access_log.hpp"
#include "tools/tune/findings.hpp"
#include "tools/tune/key_sample.hpp"

namespace edgelink::tune {

// Replays requests for links through three CDNs that evict nothing, for several lifetimes at once.
// One keys on what the answer depends on, as the shipped VCL does, and one on the whole URL. The
// third keys on the link alone. No real one can, but it shows which misses cannot be avoided.
class CdnReplay {
 public:
  // Hashes of the cache keys; 0 where that CDN would not keep the answer.
  struct Request {
    std::uint64_t by_link = 0;
    std::uint64_t by_variant = 0;
    std::uint64_t by_url = 0;
    std::string cause;  // what could make the last two miss though the link is held
  };

  // A log has neither the visitor's language nor the country, so those make no variants here.
  static Request request_for(const LoggedRequest& logged, std::uint64_t caches) {
    const auto depends_on = [&](std::string_view part) {
      return logged.depends.find(part) != std::string_view::npos;
    };
    const std::uint64_t cache = hash_bytes(logged.client, 0) % caches;
    const std::uint64_t link = hash_bytes(logged.code, hash_bytes(logged.host, cache));
    if (depends_on("private")) return {.by_link = link, .cause = "answers that are never cached"};

    Request request{link, link, link};
    // An edge finds the link behind /code/more, or a pasted "/code).", but a CDN keys on the path.
    if (!percent_decoded(logged.path).ends_with(logged.code)) {
      request.by_variant = request.by_url = hash_bytes(logged.path, link);
      request.cause = "longer paths to a link";
    }
    if (!logged.query.empty()) {
      if (depends_on("query")) request.by_variant = hash_bytes(logged.query, request.by_variant);
      request.by_url = depends_on("query") ? 0 : hash_bytes(logged.query, request.by_url);
      request.cause = blamed_parameter(logged.query);
    }
    if (depends_on("agent")) request.by_variant = hash_bytes(logged.user_agent, request.by_variant);
    if (depends_on("agent") || depends_on("language") || depends_on("country")) {
      request.by_url = 0;
      request.cause = "links with rules";
    }
    return request;
  }

  void add(const Request& request, std::int64_t now_ms) {
    const auto ask = [&](Cache& cache, std::uint64_t key, Counts& misses,
                         std::int64_t longest_seconds = kSMaxAges.back()) {
      const auto [held_until, weight] = key == 0 ? Cache::Member() : cache.find(key);
      for (std::size_t i = 0; i < kSMaxAges.size(); ++i) {
        if (key == 0) ++misses[i];
        if (held_until == nullptr || now_ms < (*held_until)[i]) continue;
        (*held_until)[i] = now_ms + std::min(kSMaxAges[i], longest_seconds) * 1000;
        misses[i] += weight;
      }
    };
    const bool is_named = misses_.size() < kMaxCauses || misses_.contains(request.cause);
    Misses& misses = misses_[is_named ? request.cause : kAnyQuery];
    ask(links_, request.by_link, misses.by_link);
    ask(urls_, request.by_url, misses.by_url);
    ask(variants_, request.by_variant, misses.by_variant,
        request.by_variant == request.by_link ? kSMaxAges.back() : kLongestVariantSeconds);
  }

  // A cause costs the misses that its requests have beyond those that cannot be avoided.
  std::vector<CdnFinding> findings(double link_requests) const {
    const auto share = [&](double count) {
      return std::clamp(count / std::max(link_requests, 1.0), 0.0, 1.0);
    };
    std::vector<CdnFinding> findings;
    for (std::size_t i = 0; i < kSMaxAges.size(); ++i) {
      double hits = link_requests;
      double hits_by_url = link_requests;
      std::vector<CdnCost> costs{{"first visits and lapsed copies"}};
      for (const auto& [cause, misses] : misses_) {
        hits -= misses.by_variant[i];
        hits_by_url -= misses.by_url[i];
        const double unavoidable = cause.empty() ? link_requests : misses.by_link[i];
        costs[0].share += share(std::min(misses.by_variant[i], unavoidable));
        costs[0].share_by_url += share(std::min(misses.by_url[i], unavoidable));
        if (cause.empty()) continue;
        costs.push_back({cause, share(misses.by_variant[i] - unavoidable),
                         share(misses.by_url[i] - unavoidable)});
      }
      std::ranges::sort(costs, std::greater(),
                        [](const CdnCost& cost) { return cost.share + cost.share_by_url; });
      costs.resize(std::min(costs.size(), kCausesShown));
      findings.push_back({kSMaxAges[i], share(hits), share(hits_by_url), costs});
    }
    return findings;
  }

 private:
  static constexpr std::array<std::int64_t, 7> kSMaxAges = {1, 10, 60, 300, 900, 3600, 86400};
  static constexpr std::int64_t kLongestVariantSeconds = 600;  // in the shipped VCL
  static constexpr std::size_t kMaxCauses = 1000;
  static constexpr std::size_t kCausesShown = 5;
  static constexpr const char* kAnyQuery = "other query parameters";

  // For each lifetime: until when a key is held, and how many misses there were.
  using Cache = KeySample<std::array<std::int64_t, kSMaxAges.size()>>;
  using Counts = std::array<double, kSMaxAges.size()>;

  struct Misses {
    Counts by_link{}, by_variant{}, by_url{};
  };

  // Click ids are longer than campaigns' names, so the parameter with the longest value is blamed.
  static std::string blamed_parameter(std::string_view query) {
    std::string_view blamed;
    for (std::size_t longest = 0; !query.empty();) {
      std::string_view value = take_until(query, '&');
      const std::string_view name = take_until(value, '=');
      if (value.size() <= longest) continue;
      longest = value.size();
      blamed = name;
    }
    if (blamed.empty() || blamed.size() > 40) return kAnyQuery;
    return "the query parameter " + std::string(blamed);
  }

  Cache links_, variants_, urls_;
  std::map<std::string, Misses> misses_;  // by cause
};

}  // namespace edgelink::tune
