#include <fmt/core.h>

#include <algorithm>
#include <thread>

#include "create-service/base/backoff.hpp"
#include "create-service/base/time.hpp"
#include "tools/import/remote/remote.hpp"

namespace edgelink {
namespace {

constexpr int kTooManyRequests = 429;
constexpr int kMaxThrottledTries = 20;
constexpr int kMaxFailedTries = 5;
constexpr Duration kLongestWait = std::chrono::minutes(10);

}  // namespace

HttpReply send_with_retries(HttpClient& client, const OutgoingRequest& request,
                            const OnWait& on_wait) {
  for (int tries = 1, failures = 0;; ++tries) {
    HttpReply reply;
    std::string cause;
    try {
      reply = client.send(request);
      cause = "the server answered " + std::to_string(reply.status);
      if (reply.status < 500 && reply.status != kTooManyRequests) return reply;
      if (reply.status >= 500 && ++failures == kMaxFailedTries) return reply;
    } catch (const HttpError& error) {
      if (++failures == kMaxFailedTries || tries == kMaxThrottledTries) throw;
      cause = error.what();
    }
    const Duration wait = std::max<Duration>(
        reply.retry_after(), jittered_backoff(tries, Duration(500), std::chrono::minutes(1)));
    if (tries == kMaxThrottledTries || wait > kLongestWait) return reply;
    const std::chrono::duration<double> seconds = wait;
    if (on_wait) on_wait(fmt::format("{}; trying again in {:.1f} s", cause, seconds.count()));
    std::this_thread::sleep_for(wait);
  }
}

}  // namespace edgelink
