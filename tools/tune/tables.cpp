#include "tools/tune/report.hpp"

#include <fmt/format.h>

#include <cmath>

#include "create-service/base/files/progress.hpp"
#include "create-service/base/json.hpp"
#include "create-service/base/printable.hpp"

namespace edgelink::tune {
namespace {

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
