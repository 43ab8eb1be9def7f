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

std::map<std::string_view, const Metric*>& registry() {
  static std::map<std::string_view, const Metric*> metrics;
  return metrics;
}

}  // namespace

const std::map<std::string_view, const Metric*>& all_metrics() {
  return registry();
}

Metric::Metric(std::string_view type, std::string_view name, std::string_view help,
               Labels label_names, std::vector<double> bounds)
    : type(type), name(name), help(help), label_names(label_names), bounds_(std::move(bounds)) {
  if (label_names.size() == 0) series_[""].buckets.resize(bounds_.size() + 1);
  if (!registry().emplace(name, this).second) std::abort();  // two metrics have one name
}

Metric::~Metric() {
  registry().erase(name);
}

std::string Metric::label_text(Labels labels) const {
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
  return text;
}

void Metric::write(std::string& out) const {
  out += fmt::format("# HELP {} ", name);
  append_escaped_text(out, help, false);
  out += fmt::format("\n# TYPE {} {}\n", name, type);
  const std::lock_guard lock(mutex_);
  for (const auto& [labels, series] : series_) {
    const std::string braced = labels.empty() ? "" : "{" + labels + "}";
    if (bounds_.empty()) {
      out += fmt::format("{}{} {}\n", name, braced, series.value);
      continue;
    }
    std::uint64_t count = 0;
    for (std::size_t i = 0; i < series.buckets.size(); ++i) {
      count += series.buckets[i];
      out += fmt::format("{}_bucket{{{}{}le=\"{}\"}} {}\n", name, labels, labels.empty() ? "" : ",",
                         i < bounds_.size() ? fmt::to_string(bounds_[i]) : "+Inf", count);
    }
    out += fmt::format("{0}_sum{1} {2}\n{0}_count{1} {3}\n", name, braced, series.value, count);
  }
}

void Counter::add(Labels labels, std::uint64_t amount) {
  const std::string key = label_text(labels);
  const std::lock_guard lock(mutex_);
  series_[key].value += static_cast<double>(amount);
}

void Counter::set_total(Labels labels, std::int64_t total) {
  const std::string key = label_text(labels);
  const std::lock_guard lock(mutex_);
  series_[key].value = static_cast<double>(total);
}

void Gauge::set(Labels labels, double value) {
  const std::string key = label_text(labels);
  const std::lock_guard lock(mutex_);
  series_[key].value = value;
}

void Histogram::observe(Labels labels, double value) {
  const std::string key = label_text(labels);
  const auto bucket = std::lower_bound(bounds_.begin(), bounds_.end(), value) - bounds_.begin();
  const std::lock_guard lock(mutex_);
  Series& series = series_[key];
  series.buckets.resize(bounds_.size() + 1);
  ++series.buckets[static_cast<std::size_t>(bucket)];
  series.value += value;
}

}  // namespace edgelink
