#pragma once

#include <functional>
#include <string>
#include <vector>

namespace edgelink::tune {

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

// An <svg> line plot that report.html styles, of up to three series. Its texts are not escaped.
std::string svg_plot(const Axis& x, const Axis& y, const std::vector<Series>& series);

}  // namespace edgelink::tune
