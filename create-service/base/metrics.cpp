#include "create-service/base/metrics.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <stdexcept>
#include <utility>

namespace edgelink {
namespace {

// The exposition format escapes quotes in label values, but not in help.
void append_escaped_text(std::string& out, std::string_view text, bool in_quotes) {
  for (const char c : text) {
    if (c == '\\' || c == '\n' || (c == '"' && in_quotes)) out += '\\';
    out += c == '\n' ? 'n' : c;
  }
}

}  // namespace

std::map<std::string_view, const Metric*>& all_metrics() {
  static std::map<std::string_view, const Metric*> metrics;
  return metrics;
}

Metric::Metric(std::string_view type, std::string_view name, std::string_view help,
               Labels label_names, std::vector<double> bounds)
    : type(type), name(name), help(help), label_names(label_names), bounds_(std::move(bounds)) {
  if (label_names.size() == 0) series_of({});
  if (!all_metrics().emplace(name, this).second) std::abort();  // two metrics have one name
}

Metric::~Metric() {
  all_metrics().erase(name);
}

Metric::Series& Metric::series_of(Labels labels) {
  if (labels.size() != label_names.size()) {
    throw std::logic_error(std::string(name) + " is given the wrong number of labels");
  }
  std::string text;
  auto label_name = label_names.begin();
  for (const std::string_view label : labels) {
    text.append(text.empty() ? "" : ",").append(*label_name++).append("=\"");
    append_escaped_text(text, label, true);
    text += '"';
  }
  Series& series = series_[text];
  series.buckets.resize(bounds_.size() + 1);
  return series;
}

void Metric::write(std::string& out) const {
  out += fmt::format("# HELP {} ", name);
  append_escaped_text(out, help, false);
  out += fmt::format("\n# TYPE {} {}\n", name, type);
  const std::lock_guard lock(mutex_);
  for (const auto& [labels, series] : series_) {
    const std::string braced = labels.empty() ? "" : "{" + labels + "}";
    if (bounds_.empty()) {
      out += fmt::format("{}{} {}\n", name, braced, series.sum);
      continue;
    }
    std::uint64_t count = 0;
    for (std::size_t i = 0; i < series.buckets.size(); ++i) {
      count += series.buckets[i];
      out += fmt::format("{}_bucket{{{}{}le=\"{}\"}} {}\n", name, labels, labels.empty() ? "" : ",",
                         i < bounds_.size() ? fmt::to_string(bounds_[i]) : "+Inf", count);
    }
    out += fmt::format("{0}_sum{1} {2}\n{0}_count{1} {3}\n", name, braced, series.sum, count);
  }
}

void Metric::add_value(Labels labels, double value) {
  const std::lock_guard lock(mutex_);
  Series& series = series_of(labels);
  series.sum += value;
  ++series.buckets[std::ranges::lower_bound(bounds_, value) - bounds_.begin()];
}

void Metric::set_value(Labels labels, double value) {
  const std::lock_guard lock(mutex_);
  series_of(labels).sum = value;
}

}  // namespace edgelink
