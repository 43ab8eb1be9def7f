#include "create-service/base/json.hpp"
#include "create-service/cdn/vendor.hpp"

namespace edgelink {
namespace {

// Without a tag, this call would empty the whole zone.
OutgoingRequest bunny_request(const CdnAccount& account, const PurgeBatch& batch) {
  if (batch.tags.size() != 1 || batch.tags.front().empty()) {
    throw std::logic_error("Bunny purges exactly one tag in a call");
  }
  return json_post(account.url + "/pullzone/" + account.id + "/purgeCache",
                   {{"CacheTag", batch.tags.front()}}, {{"AccessKey", account.token}});
}

std::string bunny_accept(const PurgeBatch& /*batch*/, const HttpReply& reply) {
  if (reply.is_success()) return {};
  throw PurgeFailure(cause_of_status(reply.status), reply, reply_text(reply, "/Message"));
}

}  // namespace

Vendor bunny_vendor() {
  return {.kind = "bunny",
          .url = "https://api.bunny.net",
          .required = {"id", "token"},
          .optional = {"url"},
          .rate = "120/24s",
          .purge_request = bunny_request,
          .accept = bunny_accept};
}

}  // namespace edgelink
