#pragma once

#include <atomic>
#include <functional>
#include <stop_token>
#include <thread>
#include <vector>

#include "create-service/base/metrics.hpp"
#include "create-service/base/time.hpp"

namespace edgelink {

inline Counter job_failures{
    "edgelink_job_failures_total", "Runs of a background job that failed.", {"task"}};

// Work that `serve` repeats on a thread of its own, first at start and then `interval` after each
// run. A run may loop for as long as it likes, if it heeds the token (see pause_for). An exception
// is logged and counted, and the next run then waits at least a second.
struct Job {
  std::string_view name;
  Duration interval{1000};
  std::function<void(const std::stop_token&)> run;
};

// Runs jobs, and waits for them to end when it is destroyed.
class Jobs {
 public:
  explicit Jobs(std::vector<Job> jobs);

  // Asks them to stop, and waits up to `patience` for them to do so.
  void stop(Duration patience);

 private:
  std::atomic<int> running_{0};
  std::vector<std::jthread> threads_;
};

}  // namespace edgelink
