#pragma once

#include <memory>
#include <optional>
#include <stdexcept>
#include <string>
#include <string_view>
#include <vector>

#include "create-service/base/http_client.hpp"
#include "create-service/base/time.hpp"

namespace edgelink {

// The links of one call. The two lists match item for item, and are never empty.
struct PurgeBatch {
  std::vector<std::string> tags;
  std::vector<std::string> urls;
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

// "credentials", "rate_limited", "refused" or "unavailable".
std::string_view cause_name(PurgeFailure::Cause cause);

// What a status means where the vendor says nothing more.
PurgeFailure::Cause cause_of_status(int status);

// One vendor's API: what to send, and what its replies mean. It does no I/O.
class Purger {
 public:
  virtual ~Purger() = default;

  virtual OutgoingRequest purge_request(const PurgeBatch& batch) const = 0;
  // Throws PurgeFailure unless the whole batch was accepted. Returns a receipt if the vendor
  // reports completion later, else "".
  virtual std::string accept(const PurgeBatch& batch, const HttpReply& reply) const = 0;

  enum class Progress { kRunning, kComplete, kUnknownReceipt };

  // Only for vendors that give receipts.
  virtual std::optional<OutgoingRequest> progress_request(const std::string&) const { return {}; }
  virtual Progress progress(const HttpReply&) const { return Progress::kUnknownReceipt; }
};

// Each vendor uses the part that it needs.
struct PurgerAccount {
  std::string url;  // the API's root without a final '/', a Varnish node, or the webhook
  std::string id;
  std::string token;
  std::string access_key_id;
  std::string secret;
  std::string session_token;
};

std::unique_ptr<Purger> make_bunny_purger(PurgerAccount account);
std::unique_ptr<Purger> make_cloudflare_purger(PurgerAccount account);
std::unique_ptr<Purger> make_cloudfront_purger(PurgerAccount account);
std::unique_ptr<Purger> make_fastly_purger(PurgerAccount account);
std::unique_ptr<Purger> make_varnish_purger(PurgerAccount account);
std::unique_ptr<Purger> make_webhook_purger(PurgerAccount account);

}  // namespace edgelink
