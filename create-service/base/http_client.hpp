#pragma once

#include <chrono>
#include <cstddef>
#include <functional>
#include <memory>
#include <mutex>
#include <optional>
#include <stdexcept>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

namespace edgelink {

using HttpHeaders = std::vector<std::pair<std::string, std::string>>;

// For AWS's Signature Version 4.
struct AwsSigning {
  std::string region;
  std::string service;
  std::string access_key_id;
  std::string secret_access_key;
};

struct OutgoingRequest {
  std::string method = "GET";
  std::string url;  // http or https; the path is sent as it is
  HttpHeaders headers;
  std::string body;
  std::chrono::milliseconds timeout{10'000};  // for the whole exchange
  std::size_t max_reply_bytes = 1 << 20;      // of the body, once decompressed
  std::string ca_file;                        // empty: the system's roots. TLS is always verified.
  std::function<bool()> cancelled;            // asked at least once a second
  std::optional<AwsSigning> aws_signing;
};

struct HttpReply {
  int status = 0;
  HttpHeaders headers;  // names in lower case
  std::string body;

  bool is_success() const { return status >= 200 && status < 300; }
  // The first header of that name, in any case; empty if there is none.
  std::string_view header(std::string_view name) const;
  // How long Retry-After asks for, in seconds or as a date, up to a day. Zero if it cannot be read.
  std::chrono::seconds retry_after() const;
};

// No whole reply came. The message names the cause, but not the URL, which may hold a secret.
struct HttpError : std::runtime_error {
  using std::runtime_error::runtime_error;
};

// Outgoing HTTP through libcurl, keeping connections open between calls. Thread-safe. It honours
// http_proxy, https_proxy and no_proxy, but never uses a proxy for loopback.
class HttpClient {
 public:
  // Any status is a reply: no redirect is followed. Throws HttpError.
  HttpReply send(const OutgoingRequest& request);

 private:
  std::mutex mutex_;
  std::vector<std::shared_ptr<void>> idle_;  // libcurl's handles, each with its connections
};

}  // namespace edgelink
