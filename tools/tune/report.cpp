#include "tools/tune/report.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "create-service/base/files/progress.hpp"
#include "create-service/base/printable.hpp"

namespace edgelink::tune {
namespace {

// Less hit rate than this is not worth more memory, admission, or a longer life in the CDN.
constexpr double kGainWorthMemory = 0.01;
constexpr double kGainWorthAdmission = 0.005;
constexpr double kGainWorthLifetime = 0.05;
// The CDN hides clicks, and keeps a disabled link if its purge is lost, for as long as this.
constexpr std::int64_t kDefaultSMaxAge = 60;
constexpr std::int64_t kLongestAdvisedSMaxAge = 3600;
constexpr double kScannerShareWorthABudget = 0.01;
// The filter of known codes is full at 11 bits a link, so this leaves room to grow.
constexpr double kFilterBitsPerLink = 12;
// A log shows only the links that were visited. Without --links, the filter is for at least this
// many.
constexpr double kLinksSupposed = 10'000'000;

std::string count_text(double count) {
  return with_thousands(static_cast<std::uint64_t>(std::llround(count)));
}

std::string rate_text(double per_second) {
  return (per_second >= 100 ? count_text(per_second) : fmt::format("{:.3g}", per_second)) + "/s";
}

std::string span_text(double seconds) {
  if (seconds < 120) return fmt::format("{:.0f} s", seconds);
  if (seconds < 7200) return fmt::format("{:.0f} minutes", seconds / 60);
  if (seconds < 2 * 86400) return fmt::format("{:.1f} hours", seconds / 3600);
  return fmt::format("{:.1f} days", seconds / 86400);
}

// As NGINX spells it: "64m".
std::string size_text(double bytes) {
  return fmt::format("{:.0f}m", std::ceil(bytes / kMegabyte));
}

std::string percent_text(double share) {
  return fmt::format("{:.1f}%", 100 * share);
}

std::string short_count(double count) {
  if (count >= 1e6) return fmt::format("{:g}M", count / 1e6);
  return count >= 1e3 ? fmt::format("{:g}k", count / 1e3) : fmt::format("{:g}", count);
}

Axis decades_up_to(std::string title, double largest) {
  Axis axis{std::move(title), {1, 10}, short_count};
  while (axis.ticks.back() < largest) {
    axis.ticks.push_back(axis.ticks.back() * 10);
  }
  return axis;
}

Axis percent_axis(std::string title) {
  const auto label = [](double share) { return fmt::format("{:.0f}%", 100 * share); };
  return {std::move(title), {0, 0.25, 0.5, 0.75, 1}, label, false};
}

Plot popularity_plot(const Findings& findings) {
  if (findings.ranking.empty()) return {};
  std::vector<Series> series{{"this log"}};
  double last_rank = 0;
  for (const RankPoint& point : findings.ranking) {
    if (point.rank <= last_rank * 1.03) continue;  // too close to tell apart
    series[0].points.emplace_back(point.rank, point.requests);
    last_rank = point.rank;
  }
  double most_requests = findings.ranking[0].requests;
  if (findings.zipf) {
    const auto [exponent, top] = *findings.zipf;
    last_rank = std::min(last_rank, std::pow(top, 1 / std::max(exponent, 0.01)));
    most_requests = std::max(most_requests, top);
    series.push_back({fmt::format("Zipf {:.2f}", exponent),
                      {{1, top}, {last_rank, top * std::pow(last_rank, -exponent)}}});
  }
  return {decades_up_to("Link's rank", findings.distinct_links),
          decades_up_to("Requests", most_requests), series};
}

void report_traffic(const Findings& findings, Report& report) {
  const std::uint64_t others =
      findings.lines - findings.unparsed_lines - findings.link_requests - findings.unknown_requests;
  report.json = {{"lines", findings.lines},
                 {"unparsed_lines", findings.unparsed_lines},
                 {"other_requests", others},
                 {"link_requests", findings.link_requests},
                 {"not_found_requests", findings.unknown_requests},
                 {"seconds", findings.seconds},
                 {"peak_per_second", findings.peak_per_second},
                 {"distinct_links", std::llround(findings.distinct_links)},
                 {"zipf_exponent", findings.zipf ? Json(findings.zipf->exponent) : Json()},
                 {"scanner_share", findings.scanner_share}};
  const double requests = findings.code_requests();
  const std::vector<std::vector<std::string>> rows{
      {"Lines read", with_thousands(findings.lines)},
      {"Unparsed lines", with_thousands(findings.unparsed_lines)},
      {"Other requests", with_thousands(others)},
      {"Requests for codes", count_text(requests) + " in " + span_text(findings.seconds)},
      {"Rate", fmt::format("{}, at peak {}/s", rate_text(findings.per_second(1)),
                           with_thousands(findings.peak_per_second))},
      {"Distinct links", count_text(findings.distinct_links)},
      {"Zipf exponent", findings.zipf ? fmt::format("{:.2f}", findings.zipf->exponent)
                                      : "too few repeated requests to tell"},
      {"Not found", percent_text(static_cast<double>(findings.unknown_requests) / requests)},
      {"Scanner share",
       percent_text(findings.scanner_share) + " (404s for a code not asked for before)"}};
  report.sections.push_back({"Traffic", "", rows, {popularity_plot(findings)}, false});

  if (findings.unparsed_lines > 0) {
    report.notes.push_back(
        fmt::format("The first line that could not be parsed is {}.", findings.first_unparsed));
  }
  if (findings.jumps_back > 0) {
    report.notes.push_back(fmt::format(
        "The log's time jumps back in {} places, so rates and lifetimes may be wrong. Give each "
        "file as an argument of its own.",
        findings.jumps_back));
  }
}

ZoneFinding choose_zone(const std::vector<ZoneFinding>& zones) {
  double best = 0;
  for (const ZoneFinding& zone : zones) {
    best = std::max(best, zone.warm_hit_rate);
  }
  for (std::size_t i = 0;; i += 2) {
    const ZoneFinding& off = zones[i];
    const ZoneFinding& on = zones[i + 1];
    const ZoneFinding& zone = on.warm_hit_rate - off.warm_hit_rate > kGainWorthAdmission ? on : off;
    if (best - zone.warm_hit_rate <= kGainWorthMemory) return zone;
  }
}

void report_zones(const Findings& findings, Report& report) {
  Section section{
      "Hit rate by zone size",
      fmt::format("From an empty zone, with {}-byte targets. \"Once warm\" and the "
                  "loads are over the second half.",
                  findings.assumptions.target_bytes),
      {{"Zone", "Admission", "Hit rate", "Once warm", "Redis load", "PostgreSQL load"}}};
  const std::vector<std::uint64_t>& bytes = findings.assumptions.zone_bytes;
  const Axis sizes{"Zone size", {bytes.begin(), bytes.end()}, size_text};
  Plot hits{sizes, percent_axis("Hit rate once warm"), {{"admission=off"}, {"admission=on"}}};
  Plot loads{sizes,
             percent_axis("Requests that reach it"),
             {{"Redis, off"}, {"Redis, on"}, {"PostgreSQL"}}};
  for (const ZoneFinding& zone : findings.zones) {
    const double redis_load = findings.per_second(1 - zone.warm_hit_rate);
    const double postgres_load = findings.per_second(zone.postgres_share);
    report.json["zones"].push_back({{"size", size_text(zone.bytes)},
                                    {"admission", zone.admission},
                                    {"filled", zone.filled},
                                    {"hit_rate", zone.hit_rate},
                                    {"warm_hit_rate", zone.warm_hit_rate},
                                    {"redis_per_second", redis_load},
                                    {"postgres_per_second", postgres_load}});
    section.rows.push_back({size_text(zone.bytes), zone.admission ? "on" : "off",
                            percent_text(zone.hit_rate), percent_text(zone.warm_hit_rate),
                            rate_text(redis_load), rate_text(postgres_load)});
    hits.series[zone.admission].points.emplace_back(zone.bytes, zone.warm_hit_rate);
    loads.series[zone.admission].points.emplace_back(zone.bytes, 1 - zone.warm_hit_rate);
    if (!zone.admission) loads.series[2].points.emplace_back(zone.bytes, zone.postgres_share);
  }
  section.plots = {hits, loads};
  report.sections.push_back(section);

  const ZoneFinding chosen = choose_zone(findings.zones);
  report.directives.push_back(fmt::format("edgelink_zone {} admission={};  # hit rate {} once warm",
                                          size_text(chosen.bytes), chosen.admission ? "on" : "off",
                                          percent_text(chosen.warm_hit_rate)));
  const auto unfilled = std::ranges::find(findings.zones, false, &ZoneFinding::filled);
  if (unfilled != findings.zones.end()) {
    report.notes.push_back(
        fmt::format("This log does not fill a {} zone. A longer one may favour more.",
                    size_text(unfilled->bytes)));
  }
}

CdnFinding choose_lifetime(const std::vector<CdnFinding>& lifetimes) {
  const auto longest = std::ranges::find(lifetimes, kLongestAdvisedSMaxAge, &CdnFinding::s_maxage);
  return *std::find_if(lifetimes.begin(), longest, [&](const CdnFinding& cdn) {
    return cdn.s_maxage >= kDefaultSMaxAge &&
           longest->hit_rate - cdn.hit_rate <= kGainWorthLifetime;
  });
}

void report_cdn(const Findings& findings, Report& report) {
  const std::uint64_t caches = findings.assumptions.cdn_caches;
  Section section{
      "CDN hit rate by s-maxage",
      fmt::format("Of the requests for links, if the CDN has {} and evicts nothing.",
                  caches == 1 ? "one cache" : fmt::format("{} caches", caches)),
      {{"s-maxage", "Varnish, Fastly", "Left for the edge", "Other CDNs", "Left for the edge"}}};
  Plot& plot = section.plots.emplace_back(Plot{Axis{"s-maxage, seconds", {}, count_text},
                                               percent_axis("Hit rate"),
                                               {{"Varnish, Fastly"}, {"Other CDNs"}}});
  const auto links_per_second = static_cast<double>(findings.link_requests) / findings.seconds;
  for (const auto& [s_maxage, hit_rate, by_url, costs] : findings.cdn) {
    report.json["cdn"].push_back(
        {{"s_maxage", s_maxage}, {"hit_rate", hit_rate}, {"hit_rate_by_url", by_url}});
    section.rows.push_back({fmt::format("{}s", s_maxage), percent_text(hit_rate),
                            rate_text((1 - hit_rate) * links_per_second), percent_text(by_url),
                            rate_text((1 - by_url) * links_per_second)});
    plot.x.ticks.push_back(static_cast<double>(s_maxage));
    plot.series[0].points.emplace_back(s_maxage, hit_rate);
    plot.series[1].points.emplace_back(s_maxage, by_url);
  }

  const CdnFinding chosen = choose_lifetime(findings.cdn);
  Section causes{
      "What costs a CDN the most hits",
      fmt::format("Of the requests for links, with an s-maxage of {}s.", chosen.s_maxage),
      {{"Cause", "Varnish, Fastly", "Other CDNs"}}};
  for (const auto& [cause, share, by_url] : chosen.costs) {
    report.json["cdn_costs"].push_back(
        {{"cause", printable(cause)}, {"share", share}, {"share_by_url", by_url}});
    causes.rows.push_back({cause, percent_text(share), percent_text(by_url)});
  }
  report.sections.insert(report.sections.end(), {section, causes});
  report.directives.push_back(fmt::format(
      "edgelink_s_maxage {}s;  # Varnish or Fastly would answer {}, other CDNs {}", chosen.s_maxage,
      percent_text(chosen.hit_rate), percent_text(chosen.hit_rate_by_url)));

  if (findings.seconds < kLongestAdvisedSMaxAge) {
    report.notes.emplace_back(
        "The log covers under an hour, which understates long CDN lifetimes.");
  }
  if (!findings.knows_dependencies) {
    report.notes.emplace_back(
        "The log has no field depends=, so no link is taken to forward its query or to have "
        "rules.");
  }
  report.notes.emplace_back("A log written behind a CDN holds only what that CDN missed.");
}

// What depends on how many links are stored, which a log does not show.
void report_stored_links(const Findings& findings, Report& report) {
  const auto given = findings.assumptions.stored_links;
  const double links = std::max(findings.distinct_links, static_cast<double>(given.value_or(0)));
  const std::string zone = size_text(std::max(links, 1.0) * findings.zone_bytes_per_link);
  report.json["zone_for_all_links"] = zone;
  // The shipped configurations preload, so this must stand where the zone's size is copied from.
  report.directives.front() += fmt::format("; with preload, {} holds all {:.0f} links{}", zone,
                                           links, given ? "" : " in this log");

  const double codes = given ? links : std::max(links, kLinksSupposed);
  report.directives.push_back(fmt::format("edgelink_known_codes {};  # for {:.0f} links{}",
                                          size_text(codes * kFilterBitsPerLink / 8), codes,
                                          given ? "" : "; give your own number with --links"));
}

}  // namespace

Report report_on(const Findings& findings) {
  Report report;
  report_traffic(findings, report);
  report_zones(findings, report);
  report_cdn(findings, report);
  report_stored_links(findings, report);
  if (findings.scanner_share >= kScannerShareWorthABudget) {
    report.directives.push_back(fmt::format(
        "edgelink_404_budget 10/s;  # scanners are {}; behind a CDN, set up realip first",
        percent_text(findings.scanner_share)));
  }
  report.json["directives"] = report.directives;
  report.json["notes"] = report.notes;
  return report;
}

}  // namespace edgelink::tune
