#pragma once

#include <functional>
#include <string>
#include <utility>

#include "create-service/base/http_client.hpp"
#include "create-service/base/time.hpp"

namespace edgelink {

// Sends one request at a time to a server that has other work to do. It obeys Retry-After, and
// after a 429 leaves a gap between requests, which shrinks again as they succeed.
class RetryingClient {
 public:
  using OnWait = std::function<void(const std::string& cause, Duration wait)>;

  RetryingClient() = default;
  explicit RetryingClient(OnWait on_wait) : on_wait_(std::move(on_wait)) {}

  // Tries 20 times for a 429, and 5 times for a 5xx or no answer. It also gives up if asked to wait
  // over 10 minutes. Then it returns the last reply, or throws the last HttpError.
  HttpReply send(const OutgoingRequest& request);

 private:
  HttpClient client_;
  OnWait on_wait_;
  Duration gap_{0};
};

}  // namespace edgelink
