#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "common/text.hpp"
#include "create-service/base/embedded.hpp"
#include "create-service/base/printable.hpp"
#include "tools/tune/report.hpp"

namespace edgelink::tune {
namespace {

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

// report.html styles it.
std::string svg_plot(const Plot& plot) {
  const auto& [x, y, series] = plot;
  std::string svg =
      fmt::format(R"(<svg viewBox="0 0 {} {}" role="img" aria-label="{} against {}">{})", kWidth,
                  kHeight, y.title, x.title, svg_axes(x, y));
  for (std::size_t i = 0; i < series.size(); ++i) {
    std::string line, marks;
    for (const auto& point : series[i].points) {
      const double across = place(x, point.first, kLeft, kRight);
      const double down = place(y, point.second, kBottom, kTop);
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

std::string html_section(const Section& section) {
  std::string rows, plots;
  for (const auto& row : section.rows) {
    rows += "<tr>";
    for (const std::string& cell : row) {
      const bool heading = section.has_header ? &row == section.rows.data() : &cell == row.data();
      rows += fmt::format("<{0}>{1}</{0}>", heading ? "th" : "td", as_html(cell));
    }
    rows += "</tr>\n";
  }
  for (const Plot& plot : section.plots) {
    if (plot.x.ticks.size() >= 2) plots += svg_plot(plot);
  }
  return fmt::format(
      "<h2>{}</h2><p>{}</p>\n<section><div><table class=\"{}\">{}</table></div>\n"
      "<div>{}</div></section>\n",
      section.title, as_html(section.explanation), section.has_header ? "figures" : "facts", rows,
      plots);
}

}  // namespace

std::string html_page(const Report& report, const std::vector<std::string>& log_names) {
  std::string body = "<p>From";
  for (const std::string& name : log_names) {
    body += " <code>" + as_html(name == "-" ? "standard input" : name) + "</code>";
  }
  body += "</p>\n<h2>Directives for the http block</h2>\n<pre>";
  for (const std::string& directive : report.directives) {
    body += as_html(directive) + "\n";
  }
  body += "</pre>\n<ul>";
  for (const std::string& note : report.notes) {
    body += "<li>" + as_html(note) + "</li>\n";
  }
  body += "</ul>\n";
  for (const Section& section : report.sections) {
    body += html_section(section);
  }

  constexpr std::string_view kPlace = "<!-- findings -->";
  std::string page(embedded_file("tools/tune/report.html").value());
  return page.replace(page.find(kPlace), kPlace.size(), body);
}

}  // namespace edgelink::tune
