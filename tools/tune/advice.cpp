#include "tools/tune/report.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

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
// The filter counts its capacity at 11 bits a link, so this leaves room to grow.
constexpr double kFilterBitsPerLink = 12;
// A log shows only the links that were visited. Without --links, the filter is for at least this
// many.
constexpr double kLinksSupposed = 10'000'000;

std::string known_codes_directive(const Findings& findings) {
  const auto given = findings.assumptions.stored_links;
  const double links =
      std::max(findings.distinct_links, given ? static_cast<double>(*given) : kLinksSupposed);
  return fmt::format("edgelink_known_codes {:.0f}m;  # for {:.0f} links{}",
                     std::ceil(links * kFilterBitsPerLink / 8 / kMegabyte), links,
                     given ? "" : "; give your own number with --links");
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

CdnFinding choose_lifetime(const std::vector<CdnFinding>& lifetimes) {
  const auto longest = std::find_if(lifetimes.begin(), lifetimes.end(), [](const CdnFinding& cdn) {
    return cdn.s_maxage >= kLongestAdvisedSMaxAge;
  });
  return *std::find_if(lifetimes.begin(), longest, [&](const CdnFinding& cdn) {
    return cdn.s_maxage >= kDefaultSMaxAge &&
           longest->hit_rate - cdn.hit_rate <= kGainWorthLifetime;
  });
}

std::vector<std::string> notes_on(const Findings& findings) {
  std::vector<std::string> notes;
  if (findings.lines.unparsed > 0) {
    notes.push_back("The first line that could not be parsed is " + findings.lines.first_unparsed +
                    ".");
  }
  if (findings.jumps_back > 0) {
    notes.push_back(fmt::format(
        "The log's time jumps back in {} places, so rates and lifetimes may be wrong. Give each "
        "file as an argument of its own.",
        findings.jumps_back));
  }
  const auto unfilled = std::find_if(findings.zones.begin(), findings.zones.end(),
                                     [](const ZoneFinding& zone) { return !zone.filled; });
  if (unfilled != findings.zones.end()) {
    notes.push_back(fmt::format("This log does not fill a {} zone. A longer one may favour more.",
                                size_text(unfilled->bytes)));
  }
  if (findings.seconds < kLongestAdvisedSMaxAge) {
    notes.emplace_back("The log covers under an hour, which understates long CDN lifetimes.");
  }
  if (!findings.knows_dependencies) {
    notes.emplace_back(
        "The log has no field depends=, so no link is taken to forward its query or to have "
        "rules.");
  }
  notes.emplace_back("A log written behind a CDN holds only what that CDN missed.");
  return notes;
}

}  // namespace

Advice advise(const Findings& findings) {
  Advice advice{choose_zone(findings.zones), choose_lifetime(findings.cdn)};
  advice.directives = {
      fmt::format("edgelink_zone {} admission={};  # hit rate {} once warm",
                  size_text(advice.zone.bytes), advice.zone.admission ? "on" : "off",
                  percent_text(advice.zone.warm_hit_rate)),
      fmt::format("edgelink_s_maxage {}s;  # Varnish or Fastly would answer {}, other CDNs {}",
                  advice.cdn.s_maxage, percent_text(advice.cdn.hit_rate),
                  percent_text(advice.cdn.hit_rate_by_url)),
      known_codes_directive(findings)};
  if (findings.scanner_share >= kScannerShareWorthABudget) {
    advice.directives.push_back(fmt::format(
        "edgelink_404_budget 10/s;  # scanners are {}; behind a CDN, set up realip first",
        percent_text(findings.scanner_share)));
  }
  advice.notes = notes_on(findings);

  const auto given = findings.assumptions.stored_links;
  const double links = std::max(findings.distinct_links, static_cast<double>(given.value_or(0)));
  advice.zone_for_all_links =
      kMegabyte *
      (static_cast<std::uint64_t>(links * findings.zone_bytes_per_link / kMegabyte) + 1);
  advice.notes.insert(
      advice.notes.begin(),
      fmt::format("With edgelink_preload on, a zone of {} holds all {:.0f} links{}.",
                  size_text(advice.zone_for_all_links), links,
                  given ? "" : " in this log; give the database's number with --links"));
  return advice;
}

std::string size_text(std::uint64_t bytes) {
  return fmt::format("{}m", bytes / kMegabyte);
}

std::string percent_text(double share) {
  return fmt::format("{:.1f}%", 100 * share);
}

}  // namespace edgelink::tune
