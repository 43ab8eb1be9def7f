#include "create-service/base/jobs.hpp"

#include <algorithm>
#include <exception>
#include <utility>

#include "create-service/base/log.hpp"
#include "create-service/base/stop.hpp"

namespace edgelink {
namespace {

constexpr Duration kPauseAfterFailure(1000);

void repeat_job(const Job& job, const std::stop_token& stop) {
  // The name is part of the message so that each job is throttled on its own.
  const std::string failure = "job " + std::string(job.name) + " failed";
  job_failures.add({job.name}, 0);
  for (Duration pause(0); pause_for(pause, stop);) {
    try {
      job.run(stop);
      pause = job.interval;
    } catch (const std::exception& error) {
      if (stop.stop_requested()) return;
      job_failures.add({job.name});
      log_warning(failure.c_str(), {{"error", error.what()}});
      pause = std::max(job.interval, kPauseAfterFailure);
    }
  }
}

}  // namespace

Jobs::Jobs(std::vector<Job> jobs) {
  for (Job& job : jobs) {
    ++running_;
    threads_.emplace_back([this, job = std::move(job)](const std::stop_token& stop) {
      repeat_job(job, stop);
      --running_;
    });
  }
}

void Jobs::stop(Duration patience) {
  constexpr Duration kStep(5);
  for (std::jthread& thread : threads_) {
    thread.request_stop();
  }
  for (Duration waited(0); running_ > 0 && waited < patience; waited += kStep) {
    std::this_thread::sleep_for(kStep);
  }
}

}  // namespace edgelink
