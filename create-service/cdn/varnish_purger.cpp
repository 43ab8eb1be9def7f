#include <utility>

#include "create-service/cdn/purger.hpp"

namespace edgelink {
namespace {

// Speaks to config/cdn/varnish.vcl.
class VarnishPurger final : public Purger {
 public:
  explicit VarnishPurger(std::string url) : url_(std::move(url)) {}

  OutgoingRequest purge_request(const PurgeBatch& batch) const override {
    std::string tags;
    for (const std::string& tag : batch.tags) {
      tags.append(tags.empty() ? "" : " ").append(tag);
    }
    return {.method = "PURGE", .url = url_ + "/", .headers = {{"Xkey-Purge", tags}}};
  }

  // Another VCL may answer 200 to a PURGE and purge nothing but "/".
  std::string accept(const PurgeBatch&, const HttpReply& reply) const override {
    if (reply.is_success() && !reply.header("Edgelink-Purged").empty()) return {};
    std::string_view advice;
    if (reply.status == 403) {
      advice = "add this machine to the VCL's `purgers`";
    } else if (reply.is_success() || reply.status == 405 || reply.status == 501) {
      advice = "this node does not run edgelink's VCL";
    }
    throw PurgeFailure(cause_of_status(reply.status), reply, advice);
  }

 private:
  std::string url_;
};

}  // namespace

std::unique_ptr<Purger> make_varnish_purger(PurgerAccount account) {
  return std::make_unique<VarnishPurger>(std::move(account.url));
}

}  // namespace edgelink
