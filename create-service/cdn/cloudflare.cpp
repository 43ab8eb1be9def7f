#include "create-service/base/json.hpp"
#include "create-service/base/words.hpp"
#include "create-service/cdn/vendor.hpp"

namespace edgelink {
namespace {

OutgoingRequest cloudflare_request(const CdnAccount& account, const PurgeBatch& batch) {
  return json_post(account.url + "/client/v4/zones/" + account.id + "/purge_cache",
                   {{"tags", batch.tags}}, {{"Authorization", "Bearer " + account.token}});
}

// It can say no with a 200, and reports a malformed token with a 400.
std::string cloudflare_accept(const PurgeBatch& /*batch*/, const HttpReply& reply) {
  if (reply.is_success() && reply_member(reply, "/success") == true) return {};
  using enum PurgeFailure::Cause;
  const std::string code = json_text(reply_member(reply, "/errors/0/code"));
  PurgeFailure::Cause cause = cause_of_status(reply.status);
  if (code == "null") throw PurgeFailure(cause, reply, "the reply does not report success");
  if (cause == kRateLimited || is_one_of(code, "971 1134")) {
    cause = kRateLimited;
  } else if (is_one_of(code, "6003 6111 9106 9109 10000")) {
    cause = kCredentials;
  } else if (reply.is_success()) {
    cause = kRefused;
  }
  throw PurgeFailure(cause, reply, code + " " + reply_text(reply, "/errors/0/message"));
}

}  // namespace

Vendor cloudflare_vendor() {
  return {.kind = "cloudflare",
          .url = "https://api.cloudflare.com",
          .required = {"id", "token"},
          .optional = {"url"},
          .batch = 100,
          .max_batch = 100,
          .rate = "25/5m",
          .rate_counts_calls = true,
          .purge_request = cloudflare_request,
          .accept = cloudflare_accept};
}

}  // namespace edgelink
