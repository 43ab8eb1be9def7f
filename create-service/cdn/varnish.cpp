// Speaks to config/cdn/varnish.vcl.

#include <fmt/format.h>

#include "create-service/cdn/vendor.hpp"

namespace edgelink {
namespace {

OutgoingRequest varnish_request(const CdnAccount& account, const PurgeBatch& batch) {
  return {.method = "PURGE",
          .url = account.url + "/",
          .headers = {{"Xkey-Purge", fmt::to_string(fmt::join(batch.tags, " "))}}};
}

// Another VCL may answer 200 to a PURGE and purge nothing but "/".
std::string varnish_accept(const PurgeBatch& /*batch*/, const HttpReply& reply) {
  if (reply.is_success() && !reply.header("Edgelink-Purged").empty()) return {};
  std::string_view advice;
  if (reply.status == 403) {
    advice = "add this machine to the VCL's `purgers`";
  } else if (reply.is_success() || reply.status == 405 || reply.status == 501) {
    advice = "this node does not run edgelink's VCL";
  }
  throw PurgeFailure(cause_of_status(reply.status), reply, advice);
}

}  // namespace

Vendor varnish_vendor() {
  return {.kind = "varnish",
          .required = {"nodes"},
          .batch = 256,
          .max_batch = 400,
          .purge_request = varnish_request,
          .accept = varnish_accept};
}

}  // namespace edgelink
