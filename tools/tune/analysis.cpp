#include "tools/tune/analysis.hpp"

#include <algorithm>

#include "common/hash.hpp"

namespace edgelink::tune {
namespace {

// Workers' buffers put lines out of order, so requests wait this long to be sorted. A longer step
// back is the start of another log, joined on.
constexpr std::int64_t kLongestDisorderSeconds = 5 * 60;
constexpr std::size_t kMaxWaitingRequests = 1'000'000;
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
  const std::int64_t second = request.time_ms / 1000;
  if (!waiting_.empty() && second < waiting_.rbegin()->first - kLongestDisorderSeconds) {
    ++counts_.jumps_back;
    while (!waiting_.empty()) {
      replay_oldest_second();
    }
    latest_replayed_ms_.reset();
  }
  counts_.knows_dependencies |= !request.depends.empty();
  waiting_[second].push_back({joined({request.host, request.code}), request.time_ms,
                              CdnReplay::request_for(request, counts_.assumptions.cdn_caches),
                              request.kind == LoggedRequest::Kind::kLink});
  ++waiting_count_;
  while (waiting_count_ > kMaxWaitingRequests ||
         (!waiting_.empty() && waiting_.begin()->first < second - kLongestDisorderSeconds)) {
    replay_oldest_second();
  }
}

void Analysis::replay_oldest_second() {
  const auto oldest = waiting_.extract(waiting_.begin());
  std::vector<WaitingRequest>& requests = oldest.mapped();
  waiting_count_ -= requests.size();
  counts_.peak_per_second = std::max<std::uint64_t>(counts_.peak_per_second, requests.size());
  // Most logs have whole seconds, and then keep their order.
  if (!std::ranges::is_sorted(requests, {}, &WaitingRequest::time_ms)) {
    std::ranges::sort(requests, {}, &WaitingRequest::time_ms);
  }
  for (const WaitingRequest& request : requests) {
    replay(request);
  }
}

void Analysis::replay(const WaitingRequest& request) {
  const std::int64_t before_ms = latest_replayed_ms_.value_or(request.time_ms);
  latest_replayed_ms_ = std::max(before_ms, request.time_ms);
  now_ms_ += *latest_replayed_ms_ - before_ms;

  const LinkKey key = split_key(request.key);
  const std::uint64_t hash = hash_key(key, 0);
  for (ZoneReplay& zones : zones_) {
    zones.request({key, hash}, request.exists, now_ms_);
  }
  if (request.exists) {
    add_link_request(hash);
    cdn_.add(request.at_cdn, now_ms_);
  } else {
    add_unknown_request(hash);
  }
  keep_checkpoint();
}

void Analysis::add_link_request(std::uint64_t hash) {
  const Assumptions& assumed = counts_.assumptions;
  ++counts_.link_requests;
  if (const auto [link, weight] = links_.find(hash); link != nullptr) {
    ++link->requests;
    if (refetches(link->in_redis_until_ms, now_ms_, assumed.redis_ttl.count())) {
      postgres_lookups_ += weight;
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

Findings Analysis::findings() {
  while (!waiting_.empty()) {
    replay_oldest_second();
  }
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
  findings.cdn = cdn_.findings(link_requests);
  findings.zone_bytes_per_link = zone_bytes_per_link(counts_.assumptions.target_bytes);
  return findings;
}

}  // namespace edgelink::tune
