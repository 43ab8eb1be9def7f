#include "tools/tune/svg_plot.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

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

}  // namespace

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

}  // namespace edgelink::tune
