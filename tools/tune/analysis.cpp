#include "tools/tune/analysis.hpp"

#include <algorithm>

#include "common/hash.hpp"

namespace edgelink::tune {
namespace {

// Workers' buffers put lines a little out of order. More than this is another log, joined on.
constexpr std::int64_t kLongestDisorderMs = 5 * 60 * 1000;
constexpr std::size_t kMaxCheckpoints = 256;

double share_of(double part, double whole) {
  return whole > 0 ? std::min(part / whole, 1.0) : 0;
}

// Whether a cache that holds something until `until_ms` must fetch it now, as it then does.
bool refetches(std::int64_t& until_ms, std::int64_t now_ms, std::int64_t lifetime_ms) {
  if (now_ms < until_ms) return false;
  until_ms = now_ms + lifetime_ms;
  return true;
}

}  // namespace

Analysis::Analysis(const Assumptions& assumptions)
    : counts_{.assumptions = assumptions},
      zones_{ZoneReplay(assumptions, false), ZoneReplay(assumptions, true)} {}

void Analysis::add(const LoggedRequest& request) {
  if (request.kind == LoggedRequest::Kind::kOther) return;
  advance_clock(request.time_ms);
  const LinkKey key{.code = request.code};
  const std::uint64_t hash = hash_key(key, 0);
  const bool exists = request.kind == LoggedRequest::Kind::kLink;
  for (ZoneReplay& replay : zones_) {
    replay.request({key, hash}, exists, now_ms_);
  }
  if (exists) {
    add_link_request(hash, request.client);
  } else {
    add_unknown_request(hash);
  }
  keep_checkpoint();
}

void Analysis::advance_clock(std::int64_t logged_ms) {
  const std::int64_t step = logged_ms - latest_logged_ms_.value_or(logged_ms);
  const bool jumps_back = step < -kLongestDisorderMs;
  if (jumps_back) ++counts_.jumps_back;
  if (step >= 0 || jumps_back) latest_logged_ms_ = logged_ms;

  const std::int64_t second = now_ms_ / 1000;
  now_ms_ += std::max<std::int64_t>(step, 0);
  if (now_ms_ / 1000 != second) requests_this_second_ = 0;
  counts_.peak_per_second = std::max(counts_.peak_per_second, ++requests_this_second_);
}

void Analysis::add_link_request(std::uint64_t hash, std::string_view client) {
  const Assumptions& assumed = counts_.assumptions;
  ++counts_.link_requests;
  if (const auto [link, weight] = links_.find(hash); link != nullptr) {
    ++link->requests;
    if (refetches(link->in_redis_until_ms, now_ms_, assumed.redis_ttl.count())) {
      postgres_lookups_ += weight;
    }
  }
  const std::uint64_t cache = hash_bytes(client, 0) % assumed.cdn_caches;
  if (const auto [held, weight] = cdn_.find(XXH3_64bits_withSeed(&cache, sizeof cache, hash));
      held != nullptr) {
    for (std::size_t i = 0; i < kSMaxAges.size(); ++i) {
      if (refetches((*held)[i], now_ms_, kSMaxAges[i] * 1000)) cdn_misses_[i] += weight;
    }
  }
}

void Analysis::add_unknown_request(std::uint64_t hash) {
  ++counts_.unknown_requests;
  const auto [until_ms, weight] = unknown_until_ms_.find(hash);
  if (until_ms != nullptr &&
      refetches(*until_ms, now_ms_, counts_.assumptions.negative_ttl.count())) {
    postgres_lookups_ += weight;
  }
}

void Analysis::keep_checkpoint() {
  const std::uint64_t requests = counts_.link_requests + counts_.unknown_requests;
  if (requests % requests_per_checkpoint_ != 0) return;
  checkpoints_.push_back({requests, postgres_lookups_, {zones_[0].tally(), zones_[1].tally()}});
  if (checkpoints_.size() < kMaxCheckpoints) return;
  requests_per_checkpoint_ *= 2;
  std::erase_if(checkpoints_, [this](const Checkpoint& checkpoint) {
    return checkpoint.requests % requests_per_checkpoint_ != 0;
  });
}

std::vector<ZoneFinding> Analysis::zone_findings() const {
  const Checkpoint& middle = checkpoints_[(checkpoints_.size() - 1) / 2];
  const double warm_requests = counts_.code_requests() - static_cast<double>(middle.requests);
  const double postgres = share_of(postgres_lookups_ - middle.postgres_lookups, warm_requests);
  const std::vector<std::uint64_t>& sizes = counts_.assumptions.zone_bytes;
  std::vector<ZoneFinding> findings(sizes.size() * zones_.size());
  for (std::size_t policy = 0; policy < zones_.size(); ++policy) {
    const std::vector<double> misses = zones_[policy].misses_since({});
    const std::vector<double> warm_misses = zones_[policy].misses_since(middle.zones[policy]);
    const std::vector<bool> filled = zones_[policy].filled();
    for (std::size_t i = 0; i < sizes.size(); ++i) {
      const double missed = share_of(warm_misses[i], warm_requests);
      findings[i * zones_.size() + policy] = {
          .bytes = sizes[i],
          .admission = policy == 1,
          .filled = filled[i],
          .hit_rate = 1 - share_of(misses[i], counts_.code_requests()),
          .warm_hit_rate = 1 - missed,
          .redis_share = missed,
          .postgres_share = std::min(postgres, missed)};
    }
  }
  return findings;
}

Findings Analysis::findings() const {
  Findings findings = counts_;
  const auto link_requests = static_cast<double>(counts_.link_requests);
  const std::int64_t whole_seconds = now_ms_ / 1000 + 1;  // the last one has begun
  findings.seconds = static_cast<double>(whole_seconds);
  findings.distinct_links = std::min(links_.distinct_keys(), link_requests);
  // A scanner never repeats a code; a dead link on a popular page is asked for again and again.
  findings.scanner_share = share_of(
      std::min(unknown_until_ms_.distinct_keys(), static_cast<double>(counts_.unknown_requests)),
      counts_.code_requests());

  RequestHistogram histogram;
  links_.for_each(
      [&](const LinkState& link, double weight) { histogram[link.requests] += weight; });
  findings.ranking = rank_links(histogram);
  findings.zipf = fit_zipf(findings.ranking);
  findings.zones = zone_findings();
  for (std::size_t i = 0; i < kSMaxAges.size(); ++i) {
    const double hits = link_requests - std::min(cdn_misses_[i], link_requests);
    findings.cdn.push_back({kSMaxAges[i], share_of(hits, link_requests)});
  }
  return findings;
}

}  // namespace edgelink::tune
