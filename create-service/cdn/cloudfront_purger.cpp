#include <algorithm>
#include <array>
#include <utility>

#include "common/text.hpp"
#include "create-service/base/crypto.hpp"
#include "create-service/cdn/purger.hpp"

namespace edgelink {
namespace {

// The text of the first such element. Those read here have no attributes and no children.
std::string_view xml_element_text(std::string_view xml, const std::string& name) {
  const std::size_t start = xml.find("<" + name + ">");
  if (start == std::string_view::npos) return {};
  xml.remove_prefix(start + name.size() + 2);
  return trimmed(take_until(xml, '<'));
}

// CloudFront has no 429: it reports limits, and some bad credentials, with a 400.
[[noreturn]] void throw_cloudfront_failure(const HttpReply& reply) {
  constexpr std::array<std::string_view, 4> kCredentialCodes{
      "ExpiredToken", "IncompleteSignature", "InvalidClientTokenId", "RequestExpired"};
  const std::string code(xml_element_text(reply.body, "Code"));
  PurgeFailure::Cause cause = cause_of_status(reply.status);
  if (code == "TooManyInvalidationsInProgress" || code.starts_with("Throttl")) {
    cause = PurgeFailure::Cause::kRateLimited;
  } else if (std::count(kCredentialCodes.begin(), kCredentialCodes.end(), code) != 0) {
    cause = PurgeFailure::Cause::kCredentials;
  }
  // A signature error goes on to quote the request, with its session token.
  std::string_view message = xml_element_text(reply.body, "Message");
  throw PurgeFailure(cause, reply, trimmed(code + " " + std::string(take_until(message, '\n'))));
}

class CloudFrontPurger final : public Purger {
 public:
  explicit CloudFrontPurger(PurgerAccount account)
      : account_(std::move(account)),
        url_(account_.url + "/2020-05-31/distribution/" + account_.id + "/invalidation") {}

  // The reference is new each time: with an old one, CloudFront would purge nothing.
  OutgoingRequest purge_request(const PurgeBatch& batch) const override {
    std::string body =
        R"(<?xml version="1.0" encoding="UTF-8"?>)"
        R"(<InvalidationBatch xmlns="http://cloudfront.amazonaws.com/doc/2020-05-31/">)"
        "<Paths><Quantity>" +
        std::to_string(batch.tags.size()) + "</Quantity><Items>";
    for (const std::string& tag : batch.tags) {
      body.append("<Path>#").append(tag).append("</Path>");
    }
    body += "</Items></Paths><CallerReference>edgelink-" + random_text(22) +
            "</CallerReference></InvalidationBatch>";
    return signed_request({.method = "POST",
                           .url = url_,
                           .headers = {{"Content-Type", "application/xml"}},
                           .body = std::move(body)});
  }

  std::string accept(const PurgeBatch&, const HttpReply& reply) const override {
    const std::string_view id = xml_element_text(reply.body, "Id");
    if (reply.status != 201 || id.empty()) throw_cloudfront_failure(reply);
    return xml_element_text(reply.body, "Status") == "Completed" ? "" : percent_encoded(id);
  }

  std::optional<OutgoingRequest> progress_request(const std::string& receipt) const override {
    return signed_request({.url = url_ + "/" + receipt});
  }

  Progress progress(const HttpReply& reply) const override {
    if (xml_element_text(reply.body, "Code") == "NoSuchInvalidation") {
      return Progress::kUnknownReceipt;
    }
    if (reply.status != 200) throw_cloudfront_failure(reply);
    return xml_element_text(reply.body, "Status") == "Completed" ? Progress::kComplete
                                                                 : Progress::kRunning;
  }

 private:
  OutgoingRequest signed_request(OutgoingRequest request) const {
    request.aws_signing = {.region = "us-east-1",
                           .service = "cloudfront",
                           .access_key_id = account_.access_key_id,
                           .secret_access_key = account_.secret};
    if (!account_.session_token.empty()) {
      request.headers.emplace_back("X-Amz-Security-Token", account_.session_token);
    }
    return request;
  }

  PurgerAccount account_;
  std::string url_;
};

}  // namespace

std::unique_ptr<Purger> make_cloudfront_purger(PurgerAccount account) {
  return std::make_unique<CloudFrontPurger>(std::move(account));
}

}  // namespace edgelink
