#pragma once

#include <atomic>
#include <thread>
#include <vector>

#include "create-service/base/metrics.hpp"
#include "create-service/base/service.hpp"

namespace edgelink {

inline Counter job_failures{
    "edgelink_job_failures_total", "Runs of a background job that failed.", {"task"}};

// Runs every feature's jobs, and waits for them to end when it is destroyed.
class Jobs {
 public:
  explicit Jobs(Service& service);

  // Asks them to stop, and waits up to `patience` for them to do so.
  void stop(Duration patience);

 private:
  std::atomic<int> running_{0};
  std::vector<std::jthread> threads_;
};

}  // namespace edgelink
