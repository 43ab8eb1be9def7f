#pragma once

#include <functional>

#include "create-service/base/json.hpp"
#include "tools/tune/findings.hpp"

namespace edgelink::tune {

struct Axis {
  std::string title;
  std::vector<double> ticks;  // ascending; the first and last are its ends
  std::function<std::string(double)> label;
  bool logarithmic = true;
};

struct Series {
  std::string name;
  std::vector<std::pair<double, double>> points;
};

// Of up to three series. Its texts are not escaped. With one tick on x, it is left out.
struct Plot {
  Axis x;
  Axis y;
  std::vector<Series> series;
};

struct Section {
  std::string title;
  std::string explanation;
  std::vector<std::vector<std::string>> rows;
  std::vector<Plot> plots;
  bool has_header = true;  // if not, each row starts with its own heading
};

// The terminal shows it without the plots.
struct Report {
  Json json;
  std::vector<Section> sections;
  std::vector<std::string> directives;  // lines for the http block, comments included
  std::vector<std::string> notes;       // what limits the findings
};

Report report_on(const Findings& findings);

// One page that loads nothing else, and holds no code or address from the log.
std::string html_page(const Report& report, const std::vector<std::string>& log_names);

}  // namespace edgelink::tune
