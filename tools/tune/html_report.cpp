#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <functional>

#include "common/text.hpp"
#include "create-service/base/embedded.hpp"
#include "create-service/base/printable.hpp"
#include "tools/tune/report.hpp"

namespace edgelink::tune {
namespace {

struct PlotPoint {
  double x = 0;
  double y = 0;
};

struct Series {
  std::string name;
  std::vector<PlotPoint> points;
};

struct Axis {
  std::string title;
  std::vector<double> ticks;  // ascending, and at least two; the first and last are its ends
  std::function<std::string(double)> label;
  bool logarithmic = true;
};

constexpr double kWidth = 480, kHeight = 310;
constexpr double kLeft = 64, kRight = kWidth - 24, kTop = 34, kBottom = kHeight - 46;
constexpr std::size_t kMostMarkedPoints = 20;

double place(const Axis& axis, double value, double from, double to) {
  const auto scaled = [&](double number) { return axis.logarithmic ? std::log(number) : number; };
  const double low = scaled(axis.ticks.front());
  const double fraction = (scaled(value) - low) / (scaled(axis.ticks.back()) - low);
  return from + (to - from) * std::clamp(fraction, 0.0, 1.0);
}

std::string svg_text(double x, double y, std::string_view anchor, std::string_view text) {
  return fmt::format(R"(<text x="{:.1f}" y="{:.1f}" text-anchor="{}">{}</text>)", x, y, anchor,
                     text);
}

std::string svg_axes(const Axis& x, const Axis& y) {
  std::string svg;
  for (const double tick : x.ticks) {
    const double at = place(x, tick, kLeft, kRight);
    svg += fmt::format(R"(<path class="grid" d="M{:.1f} {}V{}"/>)", at, kTop, kBottom);
    svg += svg_text(at, kBottom + 17, "middle", x.label(tick));
  }
  for (const double tick : y.ticks) {
    const double at = place(y, tick, kBottom, kTop);
    svg += fmt::format(R"(<path class="grid" d="M{} {:.1f}H{}"/>)", kLeft, at, kRight);
    svg += svg_text(kLeft - 7, at + 4, "end", y.label(tick));
  }
  return svg + svg_text((kLeft + kRight) / 2, kHeight - 8, "middle", x.title) +
         "<g transform=\"rotate(-90)\">" + svg_text(-(kTop + kBottom) / 2, 13, "middle", y.title) +
         "</g>";
}

// An <svg> line plot that report.html styles, of up to three series. Its texts are not escaped.
std::string svg_plot(const Axis& x, const Axis& y, const std::vector<Series>& series) {
  std::string svg =
      fmt::format(R"(<svg viewBox="0 0 {} {}" role="img" aria-label="{} against {}">{})", kWidth,
                  kHeight, y.title, x.title, svg_axes(x, y));
  for (std::size_t i = 0; i < series.size(); ++i) {
    std::string line, marks;
    for (const PlotPoint& point : series[i].points) {
      const double across = place(x, point.x, kLeft, kRight);
      const double down = place(y, point.y, kBottom, kTop);
      line += fmt::format("{:.1f},{:.1f} ", across, down);
      if (series[i].points.size() > kMostMarkedPoints) continue;
      marks += fmt::format(R"(<circle cx="{:.1f}" cy="{:.1f}" r="3"/>)", across, down);
    }
    const double key = kLeft + 135.0 * static_cast<double>(i);
    svg += fmt::format(R"(<g class="series{}"><polyline points="{}"/>{}<path d="M{} 14h22"/></g>)",
                       i, line, marks, key);
    svg += svg_text(key + 27, 18, "start", series[i].name);
  }
  return svg + "</svg>";
}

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
  std::vector<Series> hits{{"Varnish, Fastly"}, {"Other CDNs"}};
  for (const CdnFinding& cdn : findings.cdn) {
    lifetimes.ticks.push_back(static_cast<double>(cdn.s_maxage));
    hits[0].points.push_back({lifetimes.ticks.back(), cdn.hit_rate});
    hits[1].points.push_back({lifetimes.ticks.back(), cdn.hit_rate_by_url});
  }
  return svg_plot(lifetimes, percent_axis("Hit rate"), hits);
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
          html_section(cdn_table(findings), true, cdn_plot(findings)) +
          html_section(cdn_cost_table(advice.cdn), true, "");

  constexpr std::string_view kPlace = "<!-- findings -->";
  std::string page(embedded_file("tools/tune/report.html").value());
  return page.replace(page.find(kPlace), kPlace.size(), body);
}

}  // namespace edgelink::tune
