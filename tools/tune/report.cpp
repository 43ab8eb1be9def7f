#include "tools/tune/report.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "create-service/base/files/progress.hpp"
#include "create-service/base/json.hpp"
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

std::uint64_t other_lines(const Findings& findings) {
  return findings.lines.total - findings.lines.unparsed - findings.link_requests -
         findings.unknown_requests;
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

Table summary_table(const Findings& findings) {
  const double unknown_share =
      static_cast<double>(findings.unknown_requests) / findings.code_requests();
  return {"Traffic",
          "",
          {{"Lines read", with_thousands(findings.lines.total)},
           {"Unparsed lines", with_thousands(findings.lines.unparsed)},
           {"Other requests", with_thousands(other_lines(findings))},
           {"Requests for codes", fmt::format("{} in {}", count_text(findings.code_requests()),
                                              span_text(findings.seconds))},
           {"Rate", fmt::format("{}, at peak {}/s", rate_text(findings.per_second(1)),
                                with_thousands(findings.peak_per_second))},
           {"Distinct links", count_text(findings.distinct_links)},
           {"Zipf exponent", findings.zipf ? fmt::format("{:.2f}", findings.zipf->exponent)
                                           : "too few repeated requests to tell"},
           {"Not found", percent_text(unknown_share)},
           {"Scanner share",
            percent_text(findings.scanner_share) + " (404s for a code not asked for before)"}}};
}

Table zone_table(const Findings& findings) {
  Table table{"Hit rate by zone size",
              fmt::format("From an empty zone, with {}-byte targets. \"Once warm\" and the loads "
                          "are over the second half.",
                          findings.assumptions.target_bytes),
              {{"Zone", "Admission", "Hit rate", "Once warm", "Redis load", "PostgreSQL load"}}};
  for (const ZoneFinding& zone : findings.zones) {
    table.rows.push_back({size_text(zone.bytes), zone.admission ? "on" : "off",
                          percent_text(zone.hit_rate), percent_text(zone.warm_hit_rate),
                          rate_text(findings.per_second(zone.redis_share)),
                          rate_text(findings.per_second(zone.postgres_share))});
  }
  return table;
}

Table cdn_table(const Findings& findings) {
  const std::uint64_t caches = findings.assumptions.cdn_caches;
  Table table{
      "CDN hit rate by s-maxage",
      fmt::format("Of the requests for links, if the CDN has {} and evicts nothing.",
                  caches == 1 ? "one cache" : fmt::format("{} caches", caches)),
      {{"s-maxage", "Varnish, Fastly", "Left for the edge", "Other CDNs", "Left for the edge"}}};
  const auto links_per_second = static_cast<double>(findings.link_requests) / findings.seconds;
  for (const CdnFinding& cdn : findings.cdn) {
    table.rows.push_back({fmt::format("{}s", cdn.s_maxage), percent_text(cdn.hit_rate),
                          rate_text((1 - cdn.hit_rate) * links_per_second),
                          percent_text(cdn.hit_rate_by_url),
                          rate_text((1 - cdn.hit_rate_by_url) * links_per_second)});
  }
  return table;
}

Table cdn_cost_table(const CdnFinding& cdn) {
  Table table{"What costs a CDN the most hits",
              fmt::format("Of the requests for links, with an s-maxage of {}s.", cdn.s_maxage),
              {{"Cause", "Varnish, Fastly", "Other CDNs"}}};
  for (const CdnCost& cost : cdn.costs) {
    table.rows.push_back(
        {printable(cost.cause), percent_text(cost.share), percent_text(cost.share_by_url)});
  }
  return table;
}

Json findings_json(const Findings& findings, const Advice& advice) {
  Json json = {{"lines", findings.lines.total},
               {"unparsed_lines", findings.lines.unparsed},
               {"other_requests", other_lines(findings)},
               {"link_requests", findings.link_requests},
               {"not_found_requests", findings.unknown_requests},
               {"seconds", findings.seconds},
               {"peak_per_second", findings.peak_per_second},
               {"distinct_links", std::llround(findings.distinct_links)},
               {"zipf_exponent", findings.zipf ? Json(findings.zipf->exponent) : Json()},
               {"scanner_share", findings.scanner_share}};
  for (const ZoneFinding& zone : findings.zones) {
    json["zones"].push_back({{"size", size_text(zone.bytes)},
                             {"admission", zone.admission},
                             {"filled", zone.filled},
                             {"hit_rate", zone.hit_rate},
                             {"warm_hit_rate", zone.warm_hit_rate},
                             {"redis_per_second", findings.per_second(zone.redis_share)},
                             {"postgres_per_second", findings.per_second(zone.postgres_share)}});
  }
  for (const CdnFinding& cdn : findings.cdn) {
    json["cdn"].push_back({{"s_maxage", cdn.s_maxage},
                           {"hit_rate", cdn.hit_rate},
                           {"hit_rate_by_url", cdn.hit_rate_by_url}});
  }
  for (const CdnCost& cost : advice.cdn.costs) {
    json["cdn_costs"].push_back({{"cause", printable(cost.cause)},
                                 {"share", cost.share},
                                 {"share_by_url", cost.share_by_url}});
  }
  json["zone_for_all_links"] = size_text(advice.zone_for_all_links);
  json["directives"] = advice.directives;
  json["notes"] = advice.notes;
  return json;
}

}  // namespace edgelink::tune
