#include "tools/tune/analysis.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <deque>
#include <queue>

#include "common/hash.hpp"
#include "common/text.hpp"
#include "create-service/base/files/input_stream.hpp"
#include "create-service/base/files/progress.hpp"

namespace edgelink::tune {
namespace {

// Below this, a link's count says more about luck than about its popularity.
constexpr double kFewestRequests = 5;
constexpr double kFewestLinks = 10;

// Least squares on the logarithms, each point weighted by its requests.
ZipfFit fit_line(const std::vector<RankPoint>& ranking, double luck) {
  double total = 0, sum_x = 0, sum_y = 0, sum_xx = 0, sum_xy = 0;
  for (const RankPoint& point : ranking) {
    if (point.requests < kFewestRequests) break;
    const double weight = point.links * point.requests;
    const double x = std::log(point.rank);
    const double y = std::log(point.requests - luck);
    total += weight;
    sum_x += weight * x;
    sum_y += weight * y;
    sum_xx += weight * x * x;
    sum_xy += weight * x * y;
  }
  const double spread = sum_xx - sum_x * sum_x / total;
  const double slope = spread > 1e-9 * total ? (sum_xy - sum_x * sum_y / total) / spread : 0;
  return {std::max(0.0, -slope), std::exp((sum_y - slope * sum_x) / total)};
}

// Workers' buffers put lines out of order, so requests wait this long to be sorted. A longer step
// back is the start of another log, joined on.
constexpr std::int64_t kLongestDisorderSeconds = 5 * 60;
constexpr std::size_t kMaxWaitingRequests = 1'000'000;
constexpr std::size_t kMaxCheckpoints = 256;

double share_of(double part, double whole) {
  return whole > 0 ? std::min(part / whole, 1.0) : 0;
}

struct OpenLog {
  OpenLog(const std::string& path, const std::string& prefix)
      : input(path), lines(input), parser(prefix) {}

  // Moves `request` to the next line that parses. False at the end.
  bool advance(LineCounts& counts) {
    while (const auto line = lines.next()) {
      if (trimmed(line->text).empty()) continue;
      ++counts.total;
      if (const auto parsed = line->too_long ? std::nullopt : parser.parse(line->text)) {
        request = *parsed;
        return true;
      }
      if (counts.unparsed++ == 0) {
        counts.first_unparsed = fmt::format("{}:{}", input.name(), line->number);
      }
    }
    return false;
  }

  InputStream input;
  LineReader lines;
  AccessLogParser parser;
  LoggedRequest request;
};

std::optional<std::uint64_t> total_bytes(const std::deque<OpenLog>& logs) {
  std::uint64_t total = 0;
  for (const OpenLog& log : logs) {
    if (!log.input.total_bytes()) return std::nullopt;
    total += *log.input.total_bytes();
  }
  return total;
}

LineCounts replay_merged(std::deque<OpenLog>& logs, Analysis& analysis) {
  LineCounts counts;
  const auto later = [](const OpenLog* a, const OpenLog* b) {
    return a->request.time_ms > b->request.time_ms;
  };
  std::priority_queue<OpenLog*, std::vector<OpenLog*>, decltype(later)> by_time;
  for (OpenLog& log : logs) {
    if (log.advance(counts)) by_time.push(&log);
  }
  Progress progress("lines", total_bytes(logs));
  for (std::uint64_t replayed = 0; !by_time.empty(); ++replayed) {
    OpenLog* const earliest = by_time.top();
    by_time.pop();
    analysis.add(earliest->request);
    if (earliest->advance(counts)) by_time.push(earliest);
    if (replayed % 1024 != 0) continue;
    std::uint64_t bytes = 0;
    for (const OpenLog& log : logs) {
      bytes += log.input.bytes_read();
    }
    progress.update(bytes, counts.total);
  }
  return counts;
}

std::string why_nothing_was_found(const LineCounts& lines, const std::string& prefix) {
  if (lines.total == 0) return "the log is empty";
  if (lines.unparsed == lines.total) {
    return fmt::format(
        "none of the {} lines is in NGINX's combined log format (the first is {}); it must be "
        "plain or gzipped UTF-8 text",
        with_thousands(lines.total), lines.first_unparsed);
  }
  return fmt::format(
      "none of the {} lines is a GET or HEAD of a code under {} that was answered with a redirect, "
      "404 or 410; if the edge's location is another, give --prefix",
      with_thousands(lines.total), prefix);
}

}  // namespace

std::vector<RankPoint> rank_links(const RequestHistogram& histogram) {
  std::vector<RankPoint> ranking;
  ranking.reserve(histogram.size());
  double ahead = 0;
  for (const auto& [requests, links] : histogram) {
    ranking.push_back({ahead + (links + 1) / 2, static_cast<double>(requests), links});
    ahead += links;
  }
  return ranking;
}

std::optional<ZipfFit> fit_zipf(const std::vector<RankPoint>& ranking) {
  double links = 0;
  for (const RankPoint& point : ranking) {
    if (point.requests >= kFewestRequests) links += point.links;
  }
  if (links < kFewestLinks) return std::nullopt;
  // More links are lifted to a count by luck than are lowered to it, since there are more below. On
  // a Zipf curve that adds 1 / (2 * exponent) requests at every rank.
  const double rough_exponent = fit_line(ranking, 0).exponent;
  return fit_line(ranking, 1 / (2 * std::max(rough_exponent, 0.4)));
}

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
  // PostgreSQL is asked whenever the cache in front of it has let the answer lapse.
  const auto ask = [&](std::int64_t& held_until_ms, Duration lifetime, double weight) {
    if (now_ms_ < held_until_ms) return;
    held_until_ms = now_ms_ + lifetime.count();
    postgres_lookups_ += weight;
  };
  ++(request.exists ? counts_.link_requests : counts_.unknown_requests);
  if (request.exists) {
    cdn_.add(request.at_cdn, now_ms_);
    if (const auto [link, weight] = links_.find(hash); link != nullptr) {
      ++link->requests;
      ask(link->in_redis_until_ms, counts_.assumptions.redis_ttl, weight);
    }
  } else if (const auto [until_ms, weight] = unknown_until_ms_.find(hash); until_ms != nullptr) {
    ask(*until_ms, counts_.assumptions.negative_ttl, weight);
  }
  keep_checkpoint();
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

Findings analyse_logs(const std::vector<std::string>& paths, const std::string& prefix,
                      const Assumptions& assumptions) {
  std::deque<OpenLog> logs;
  for (const std::string& path : paths) {
    logs.emplace_back(path, prefix);
  }
  Analysis analysis(assumptions);
  const LineCounts lines = replay_merged(logs, analysis);
  Findings findings = analysis.findings();
  if (findings.code_requests() == 0) throw InputError(why_nothing_was_found(lines, prefix));
  findings.lines = lines;
  for (const OpenLog& log : logs) {
    findings.log_names.push_back(log.input.name());
  }
  return findings;
}

}  // namespace edgelink::tune
