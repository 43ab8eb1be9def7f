#include "tools/tune/analysis.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <deque>
#include <utility>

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
constexpr std::int64_t kLongestDisorderMs = 5 * 60 * 1000;
constexpr std::int64_t kEndOfTime = std::numeric_limits<std::int64_t>::max();
constexpr std::size_t kMaxWaitingRequests = 1'000'000;
constexpr std::size_t kMaxCheckpoints = 256;

double share_of(double part, double whole) {
  return whole > 0 ? std::clamp(part / whole, 0.0, 1.0) : 0;
}

struct OpenLog {
  OpenLog(const std::string& path, const std::string& prefix) : input(path), parser(prefix) {}

  InputStream input;
  LineReader lines{input};
  AccessLogParser parser;
  LoggedRequest request;          // the next one to be analysed
  std::uint64_t bytes_shown = 0;  // in the progress bar
};

std::string why_nothing_was_found(const Findings& findings, const std::string& prefix) {
  if (findings.lines == 0) return "the log is empty";
  if (findings.unparsed_lines == findings.lines) {
    return fmt::format(
        "none of the {} lines is in NGINX's combined log format (the first is {}); it must be "
        "plain or gzipped UTF-8 text",
        with_thousands(findings.lines), findings.first_unparsed);
  }
  return fmt::format(
      "none of the {} lines is a GET or HEAD of a code under {} that was answered with a redirect, "
      "404 or 410; if the edge's location is another, give --prefix",
      with_thousands(findings.lines), prefix);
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
  // Unpopular links outnumber popular ones, so chance lifts more links to any count than it lowers
  // to it. On a Zipf curve that adds 1 / (2 * exponent) requests at every rank, which a second fit
  // takes off.
  const double rough_exponent = fit_line(ranking, 0).exponent;
  return fit_line(ranking, 1 / (2 * std::max(rough_exponent, 0.4)));
}

void Analysis::add(const LoggedRequest& request) {
  if (request.code.empty()) return;
  if (!waiting_.empty() && request.time_ms < waiting_.rbegin()->first - kLongestDisorderMs) {
    ++counts_.jumps_back;
    replay_until(kEndOfTime);
    latest_replayed_ms_.reset();
    requests_this_second_ = 0;
  }
  counts_.knows_dependencies |= !request.depends.empty();
  const auto at_cdn = CdnReplay::request_for(request, counts_.assumptions.cdn_caches);
  waiting_.emplace_hint(
      waiting_.end(), request.time_ms,
      WaitingRequest{joined({request.host, request.code}), at_cdn, request.exists});
  replay_until(request.time_ms - kLongestDisorderMs);
}

void Analysis::replay_until(std::int64_t time_ms) {
  while (!waiting_.empty() &&
         (waiting_.begin()->first < time_ms || waiting_.size() > kMaxWaitingRequests)) {
    const auto oldest = waiting_.extract(waiting_.begin());
    replay(oldest.mapped(), oldest.key());
    keep_checkpoint();
  }
}

void Analysis::replay(const WaitingRequest& request, std::int64_t time_ms) {
  const std::int64_t before_ms = latest_replayed_ms_.value_or(time_ms);
  latest_replayed_ms_ = std::max(before_ms, time_ms);
  now_ms_ += *latest_replayed_ms_ - before_ms;
  if (*latest_replayed_ms_ / 1000 > before_ms / 1000) requests_this_second_ = 0;
  counts_.peak_per_second = std::max(counts_.peak_per_second, ++requests_this_second_);

  const LinkKey key = split_key(request.key);
  const std::uint64_t hash = hash_key(key, 0);
  zones_.request({key, hash}, request.exists, now_ms_);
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
}

void Analysis::keep_checkpoint() {
  const std::uint64_t requests = counts_.link_requests + counts_.unknown_requests;
  if (requests % requests_per_checkpoint_ != 0) return;
  checkpoints_.push_back({requests, postgres_lookups_, zones_.findings()});
  if (checkpoints_.size() < kMaxCheckpoints) return;
  requests_per_checkpoint_ *= 2;
  std::erase_if(checkpoints_, [this](const Checkpoint& checkpoint) {
    return checkpoint.requests % requests_per_checkpoint_ != 0;
  });
}

Findings Analysis::findings() {
  replay_until(kEndOfTime);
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
  findings.cdn = cdn_.findings(link_requests);
  findings.zone_bytes_per_link = zones_.bytes_per_link();

  const Checkpoint& middle = checkpoints_[(checkpoints_.size() - 1) / 2];
  const double warm_requests = counts_.code_requests() - static_cast<double>(middle.requests);
  const double postgres = share_of(postgres_lookups_ - middle.postgres_lookups, warm_requests);
  findings.zones = zones_.findings();
  for (std::size_t i = 0; i < findings.zones.size(); ++i) {
    ZoneFinding& zone = findings.zones[i];
    zone.hit_rate = 1 - share_of(zone.misses, counts_.code_requests());
    zone.warm_hit_rate = 1 - share_of(zone.misses - middle.zones[i].misses, warm_requests);
    zone.postgres_share = std::min(postgres, 1 - zone.warm_hit_rate);
  }
  return findings;
}

Findings analyse_logs(const std::vector<std::string>& paths, const std::string& prefix,
                      const Assumptions& assumptions) {
  std::deque<OpenLog> logs;
  std::optional<std::uint64_t> total_bytes = 0;
  for (const std::string& path : paths) {
    const auto bytes = logs.emplace_back(path, prefix).input.total_bytes();
    total_bytes = bytes && total_bytes ? std::optional(*total_bytes + *bytes) : std::nullopt;
  }
  Progress progress("lines", total_bytes);
  std::uint64_t bytes_read = 0;
  Analysis analysis(assumptions);
  Findings& counts = analysis.counts();

  // Each log, by the time of its next request.
  std::multimap<std::int64_t, OpenLog*> by_time;
  const auto advance = [&](OpenLog& log) {
    while (const auto line = log.lines.next()) {
      if (trimmed(line->text).empty()) continue;
      bytes_read += log.input.bytes_read() - std::exchange(log.bytes_shown, log.input.bytes_read());
      progress.update(bytes_read, ++counts.lines);
      if (const auto parsed = line->too_long ? std::nullopt : log.parser.parse(line->text)) {
        log.request = *parsed;
        by_time.emplace(parsed->time_ms, &log);
        return;
      }
      if (counts.unparsed_lines++ > 0) continue;
      counts.first_unparsed = fmt::format("{}:{}", log.input.name(), line->number);
    }
  };
  std::ranges::for_each(logs, advance);
  while (!by_time.empty()) {
    OpenLog& earliest = *by_time.extract(by_time.begin()).mapped();
    analysis.add(earliest.request);
    advance(earliest);
  }
  Findings findings = analysis.findings();
  if (findings.code_requests() == 0) throw InputError(why_nothing_was_found(findings, prefix));
  return findings;
}

}  // namespace edgelink::tune
