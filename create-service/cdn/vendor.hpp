#pragma once

#include <array>
#include <stdexcept>
#include <string>
#include <string_view>
#include <vector>

#include "create-service/base/http_client.hpp"
#include "create-service/base/json_fwd.hpp"
#include "create-service/base/time.hpp"

namespace edgelink {

// The links of one call. `tags` and `urls` match item for item, and are never empty.
struct PurgeBatch {
  std::vector<std::string> tags;
  std::vector<std::string> urls;
  std::vector<std::string> changes;  // for a webhook: what happened to each, as a JSON array
};

// Whatever the cause, the links stay queued.
class PurgeFailure : public std::runtime_error {
 public:
  // kRefused blames the request, so a smaller batch may pass.
  enum class Cause { kCredentials, kRateLimited, kRefused, kUnavailable };

  PurgeFailure(Cause cause, const std::string& message, Duration retry_after = {})
      : std::runtime_error(message), cause(cause), retry_after(retry_after) {}

  // `detail` is the vendor's own explanation, if it gave one. Reads Retry-After.
  PurgeFailure(Cause cause, const HttpReply& reply, std::string_view detail);

  Cause cause;
  Duration retry_after;
};

inline constexpr std::array kPurgeFailureCauses{"credentials", "rate_limited", "refused",
                                                "unavailable"};
std::string_view cause_name(PurgeFailure::Cause cause);

// What a status means where the vendor says nothing more.
PurgeFailure::Cause cause_of_status(int status);

// Each vendor uses the part that it needs.
struct CdnAccount {
  std::string url;  // the API's root without a final '/', a Varnish node, or the webhook
  std::string id;
  std::string token;
  std::string access_key_id;
  std::string secret;
  std::string session_token;
};

enum class PurgeProgress { kRunning, kComplete, kUnknownReceipt };

// One kind of CDN: its settings and limits, what to send, and what replies mean. It does no I/O.
struct Vendor {
  std::string_view kind;
  std::string_view url;
  std::vector<std::string_view> required;  // settings of its [[cdn]] table
  std::vector<std::string_view> optional;
  std::size_t batch = 1;
  std::size_t max_batch = 1;
  std::string_view rate = "unlimited";
  bool rate_counts_calls = false;  // else tags

  OutgoingRequest (*purge_request)(const CdnAccount&, const PurgeBatch&) = nullptr;
  // Throws PurgeFailure unless the whole batch was accepted. Returns a receipt if the vendor
  // reports completion later, else "".
  std::string (*accept)(const PurgeBatch&, const HttpReply&) = nullptr;
  // Only for vendors that give receipts.
  OutgoingRequest (*progress_request)(const CdnAccount&, const std::string& receipt) = nullptr;
  PurgeProgress (*progress)(const HttpReply&) = nullptr;
};

Vendor bunny_vendor();
Vendor cloudflare_vendor();
Vendor cloudfront_vendor();
Vendor fastly_vendor();
Vendor varnish_vendor();
Vendor webhook_vendor();

OutgoingRequest json_post(std::string url, const Json& body, HttpHeaders headers = {});

// What a JSON pointer names in the reply. Null if it is missing, as in a proxy's error page.
Json reply_member(const HttpReply& reply, const std::string& pointer);
std::string reply_text(const HttpReply& reply, const std::string& pointer);

}  // namespace edgelink
