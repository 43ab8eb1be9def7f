#pragma once

#include <functional>
#include <memory>
#include <string>
#include <utility>

#include "create-service/base/http_client.hpp"
#include "create-service/base/time.hpp"
#include "tools/import/formats/columns.hpp"

namespace edgelink {

// Sends one request at a time to a server that has other work to do. It obeys Retry-After, and
// after a 429 leaves a gap between requests, which shrinks again as they succeed.
class RetryingClient {
 public:
  using OnWait = std::function<void(const std::string& news)>;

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

struct ShlinkServer {
  std::string url;  // what comes before /rest/
  std::string api_key;
};

// The links of a running Shlink, page by page. A row's line is its place in Shlink's list.
// Throws InputError, which never has the API key. If it is `resumable`, it keeps a journal in the
// working directory until forget_progress().
std::unique_ptr<RowSource> shlink_rows(const ShlinkServer& server, bool resumable,
                                       ColumnChoices choices, Warnings& warnings,
                                       RetryingClient::OnWait on_wait);

}  // namespace edgelink
