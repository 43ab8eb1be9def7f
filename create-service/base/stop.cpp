#include "create-service/base/stop.hpp"

#include <semaphore.h>

#include <cerrno>
#include <condition_variable>
#include <csignal>
#include <mutex>
#include <thread>

namespace edgelink {
namespace {

// Posting to a semaphore is one of the few things that a signal handler may do.
sem_t signal_arrived;

void on_stop_signal(int /*signal*/) {
  const int saved = errno;
  sem_post(&signal_arrived);
  errno = saved;
}

std::stop_token watch_signals() {
  sem_init(&signal_arrived, 0, 0);
  struct sigaction action = {};
  action.sa_handler = on_stop_signal;
  action.sa_flags = SA_RESTART;
  sigaction(SIGINT, &action, nullptr);
  sigaction(SIGTERM, &action, nullptr);
  std::stop_source source;
  std::thread([source]() mutable {
    while (sem_wait(&signal_arrived) != 0) {
    }
    source.request_stop();
  }).detach();
  return source.get_token();
}

}  // namespace

bool pause_for(Duration duration, const std::stop_token& stop) {
  std::mutex mutex;
  std::unique_lock lock(mutex);
  std::condition_variable_any().wait_for(lock, stop, duration, [] { return false; });
  return !stop.stop_requested();
}

std::stop_token stop_on_signals() {
  static const std::stop_token token = watch_signals();
  return token;
}

}  // namespace edgelink
