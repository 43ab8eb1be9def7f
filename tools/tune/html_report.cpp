#include "tools/tune/html_report.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "common/text.hpp"
#include "create-service/base/embedded.hpp"
#include "create-service/base/printable.hpp"
#include "tools/tune/svg_plot.hpp"
#include "tools/tune/tables.hpp"

namespace edgelink::tune {
namespace {

std::string as_html(std::string_view text) {
  return html_escaped(printable(text));
}

std::string html_section(const Table& table, bool has_header, const std::string& plots) {
  std::string rows;
  for (const auto& row : table.rows) {
    rows += "<tr>";
    for (const std::string& cell : row) {
      const bool heading = has_header ? &row == table.rows.data() : &cell == row.data();
      rows += fmt::format("<{0}>{1}</{0}>", heading ? "th" : "td", as_html(cell));
    }
    rows += "</tr>\n";
  }
  return fmt::format(
      "<h2>{}</h2><p>{}</p>\n<section><div><table class=\"{}\">{}</table></div>\n"
      "<div>{}</div></section>\n",
      table.title, as_html(table.explanation), has_header ? "figures" : "facts", rows, plots);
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

std::string popularity_plot(const Findings& findings) {
  if (findings.ranking.empty()) return "";
  std::vector<Series> series{{"this log"}};
  std::vector<PlotPoint>& points = series[0].points;
  for (const RankPoint& point : findings.ranking) {
    const bool distinct = points.empty() || point.rank > points.back().x * 1.03;
    if (distinct) points.push_back({point.rank, point.requests});
  }
  double most_requests = points.front().y;
  if (const auto& zipf = findings.zipf) {
    const double last_rank =
        std::min(points.back().x, std::pow(zipf->top_requests, 1 / std::max(zipf->exponent, 0.01)));
    most_requests = std::max(most_requests, zipf->top_requests);
    series.push_back({fmt::format("Zipf {:.2f}", zipf->exponent),
                      {{1, zipf->top_requests},
                       {last_rank, zipf->top_requests * std::pow(last_rank, -zipf->exponent)}}});
  }
  return svg_plot(decades_up_to("Link's rank", findings.distinct_links),
                  decades_up_to("Requests", most_requests), series);
}

std::string zone_plots(const Findings& findings) {
  const std::vector<std::uint64_t>& sizes = findings.assumptions.zone_bytes;
  if (sizes.size() < 2) return "";
  const Axis zone_axis{"Zone size", {sizes.begin(), sizes.end()}, [](double bytes) {
                         return size_text(static_cast<std::uint64_t>(bytes));
                       }};
  std::vector<Series> hits{{"admission=off"}, {"admission=on"}};
  std::vector<Series> loads{{"Redis, off"}, {"Redis, on"}, {"PostgreSQL"}};
  for (const ZoneFinding& zone : findings.zones) {
    const auto bytes = static_cast<double>(zone.bytes);
    hits[zone.admission ? 1 : 0].points.push_back({bytes, zone.warm_hit_rate});
    loads[zone.admission ? 1 : 0].points.push_back({bytes, zone.redis_share});
    if (!zone.admission) loads[2].points.push_back({bytes, zone.postgres_share});
  }
  return svg_plot(zone_axis, percent_axis("Hit rate once warm"), hits) +
         svg_plot(zone_axis, percent_axis("Requests that reach it"), loads);
}

std::string cdn_plot(const Findings& findings) {
  Axis lifetimes{"s-maxage, seconds", {}, [](double seconds) { return fmt::to_string(seconds); }};
  Series hits{"CDN hits"};
  for (const CdnFinding& cdn : findings.cdn) {
    lifetimes.ticks.push_back(static_cast<double>(cdn.s_maxage));
    hits.points.push_back({lifetimes.ticks.back(), cdn.hit_rate});
  }
  return svg_plot(lifetimes, percent_axis("Hit rate"), {hits});
}

}  // namespace

std::string html_report(const Findings& findings, const Advice& advice) {
  std::string body = "<p>From";
  for (const std::string& name : findings.log_names) {
    body += " <code>" + as_html(name) + "</code>";
  }
  body += "</p>\n<h2>Directives for the http block</h2>\n<pre>";
  for (const std::string& directive : advice.directives) {
    body += as_html(directive) + "\n";
  }
  body += "</pre>\n<ul>";
  for (const std::string& note : advice.notes) {
    body += "<li>" + as_html(note) + "</li>\n";
  }
  body += "</ul>\n" + html_section(summary_table(findings), false, popularity_plot(findings)) +
          html_section(zone_table(findings), true, zone_plots(findings)) +
          html_section(cdn_table(findings), true, cdn_plot(findings));

  constexpr std::string_view kPlace = "<!-- findings -->";
  std::string page(embedded_file("tools/tune/report.html").value());
  return page.replace(page.find(kPlace), kPlace.size(), body);
}

}  // namespace edgelink::tune
