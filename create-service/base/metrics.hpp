#pragma once

#include <cstdint>
#include <initializer_list>
#include <map>
#include <mutex>
#include <string>
#include <string_view>
#include <vector>

namespace edgelink {

// Label values, in the order of the metric's label names. Never use text from a request.
using Labels = std::initializer_list<std::string_view>;

// A Prometheus metric. Defining it at namespace scope adds it to /metrics and the reference:
//   inline Counter purges{"edgelink_purges_total", "Purge calls made.", {"cdn", "result"}};
//   purges.add({cdn, "ok"});
class Metric {
 public:
  Metric(const Metric&) = delete;
  Metric& operator=(const Metric&) = delete;

  // Appends the text exposition format.
  void write(std::string& out) const;

  const std::string_view type;
  const std::string_view name;
  const std::string_view help;
  const std::vector<std::string_view> label_names;

 protected:
  Metric(std::string_view type, std::string_view name, std::string_view help, Labels label_names,
         std::vector<double> bounds = {});
  ~Metric();

  void add_value(Labels labels, double value);
  void set_value(Labels labels, double value);

 private:
  // Every metric is kept as a histogram. One without bounds shows only its sum.
  struct Series {
    double sum = 0;
    std::vector<std::uint64_t> buckets;
  };

  Series& series_of(Labels labels);  // with the lock held

  const std::vector<double> bounds_;
  mutable std::mutex mutex_;
  std::map<std::string, Series> series_;  // by their labels, as a scrape shows them
};

class Counter : public Metric {
 public:
  Counter(std::string_view name, std::string_view help, Labels label_names = {})
      : Metric("counter", name, help, label_names) {}

  void add(Labels labels, std::uint64_t amount = 1) { add_value(labels, double(amount)); }
  void add(std::uint64_t amount = 1) { add({}, amount); }

  // For a total that is kept elsewhere, and so outlasts a restart.
  void set_total(Labels labels, std::int64_t total) { set_value(labels, double(total)); }
};

// A scrape does no I/O, so a gauge about a backend is set by a job.
class Gauge : public Metric {
 public:
  Gauge(std::string_view name, std::string_view help, Labels label_names = {})
      : Metric("gauge", name, help, label_names) {}

  void set(Labels labels, double value) { set_value(labels, value); }
  void set(double value) { set({}, value); }
};

class Histogram : public Metric {
 public:
  // `bounds` are the buckets' upper bounds, ascending. The default suits latencies in seconds.
  Histogram(std::string_view name, std::string_view help, Labels label_names = {},
            std::initializer_list<double> bounds = {.001, .0025, .005, .01, .025, .05, .1, .25, .5,
                                                    1, 2.5, 5})
      : Metric("histogram", name, help, label_names, bounds) {}

  void observe(Labels labels, double value) { add_value(labels, value); }
  void observe(double value) { observe({}, value); }
};

// Every metric that exists, by name.
std::map<std::string_view, const Metric*>& all_metrics();

}  // namespace edgelink
