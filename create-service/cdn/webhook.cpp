#include "common/purge_tag.hpp"
#include "common/text.hpp"
#include "create-service/base/crypto.hpp"
#include "create-service/base/json.hpp"
#include "create-service/cdn/vendor.hpp"

namespace edgelink {
namespace {

OutgoingRequest webhook_request(const CdnAccount& account, const PurgeBatch& batch) {
  Json changes = Json::array();
  for (std::size_t link = 0; link < batch.changes.size(); ++link) {
    // A change of the domains, or an import, is of no one link.
    const bool is_of_a_link = batch.tags[link] != purge_tag_text({});
    for (Json& change : Json::parse(batch.changes[link])) {
      change["url"] = is_of_a_link ? Json(batch.urls[link]) : Json();
      changes.push_back(std::move(change));
    }
  }
  OutgoingRequest request =
      json_post(account.url, {{"urls", batch.urls}, {"tags", batch.tags}, {"changes", changes}});
  if (!account.secret.empty()) {
    request.headers.emplace_back("X-Edgelink-Signature",
                                 "sha256=" + to_hex(hmac_sha256(account.secret, request.body)));
  }
  return request;
}

std::string webhook_accept(const PurgeBatch& /*batch*/, const HttpReply& reply) {
  if (reply.is_success()) return {};
  throw PurgeFailure(cause_of_status(reply.status), reply, "");
}

}  // namespace

Vendor webhook_vendor() {
  return {.kind = "webhook",
          .required = {"url"},
          .optional = {"secret"},
          .batch = 30,
          .max_batch = 10'000,
          .rate_counts_calls = true,
          .purge_request = webhook_request,
          .accept = webhook_accept};
}

}  // namespace edgelink
