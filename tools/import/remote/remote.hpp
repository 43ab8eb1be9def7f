#pragma once

#include <functional>
#include <string>

#include "create-service/base/http_client.hpp"
#include "tools/import/formats/columns.hpp"

namespace edgelink {

using OnWait = std::function<void(const std::string& news)>;

// Tries 20 times for a 429, and 5 times for a 5xx or no answer. It obeys Retry-After, but gives up
// if asked to wait over 10 minutes. Then it returns the last reply, or throws the last HttpError.
HttpReply send_with_retries(HttpClient& client, const OutgoingRequest& request,
                            const OnWait& on_wait = {});

struct ShlinkServer {
  std::string url;  // what comes before /rest/
  std::string api_key;
  std::string journal;     // a file for its pages, from which an import can resume; or empty
  std::int64_t total = 0;  // how many links it last said it has
};

// The links of a running Shlink, page by page. A row's line is its place in Shlink's list.
// Throws InputError, which never has the API key.
RowSource shlink_rows(ShlinkServer& server, ColumnChoices choices, Warnings& warnings,
                      OnWait on_wait);

}  // namespace edgelink
