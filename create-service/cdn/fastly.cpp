#include "common/text.hpp"
#include "create-service/base/json.hpp"
#include "create-service/cdn/vendor.hpp"

namespace edgelink {
namespace {

// Never a soft purge, which would let the redirect be served stale.
OutgoingRequest fastly_request(const CdnAccount& account, const PurgeBatch& batch) {
  return json_post(account.url + "/service/" + account.id + "/purge",
                   {{"surrogate_keys", batch.tags}}, {{"Fastly-Key", account.token}});
}

// Success maps each key to a purge's id.
std::string fastly_accept(const PurgeBatch& batch, const HttpReply& reply) {
  if (!reply.is_success()) {
    throw PurgeFailure(cause_of_status(reply.status), reply,
                       trimmed(reply_text(reply, "/msg") + " " + reply_text(reply, "/detail")));
  }
  const Json purge_ids = reply_member(reply, "");
  for (const std::string& tag : batch.tags) {
    if (!purge_ids.contains(tag)) {
      throw PurgeFailure(PurgeFailure::Cause::kRefused, reply, "the reply leaves out a key");
    }
  }
  return {};
}

}  // namespace

Vendor fastly_vendor() {
  return {.kind = "fastly",
          .url = "https://api.fastly.com",
          .required = {"id", "token"},
          .optional = {"url"},
          .batch = 256,
          .max_batch = 256,
          .rate = "100000/h",
          .purge_request = fastly_request,
          .accept = fastly_accept};
}

}  // namespace edgelink
