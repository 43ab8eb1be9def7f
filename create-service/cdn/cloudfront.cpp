#include <libxml/xmlreader.h>

#include <memory>
#include <utility>

#include "common/text.hpp"
#include "create-service/base/crypto.hpp"
#include "create-service/base/words.hpp"
#include "create-service/cdn/vendor.hpp"

namespace edgelink {
namespace {

// The text of the first such element, or "" if there is none.
std::string xml_element_text(const std::string& xml, std::string_view name) {
  const std::unique_ptr<xmlTextReader, decltype(&xmlFreeTextReader)> reader(
      xmlReaderForMemory(xml.data(), static_cast<int>(xml.size()), nullptr, nullptr,
                         XML_PARSE_NONET | XML_PARSE_NOERROR | XML_PARSE_NOWARNING),
      xmlFreeTextReader);
  const auto text_of = [](const xmlChar* text) {
    return text == nullptr ? "" : reinterpret_cast<const char*>(text);
  };
  while (xmlTextReaderRead(reader.get()) == 1) {
    if (text_of(xmlTextReaderConstLocalName(reader.get())) != name) continue;
    xmlTextReaderRead(reader.get());
    return std::string(trimmed(text_of(xmlTextReaderConstValue(reader.get()))));
  }
  return {};
}

// CloudFront has no 429: it reports limits, and some bad credentials, with a 400.
[[noreturn]] void throw_cloudfront_failure(const HttpReply& reply) {
  const std::string code = xml_element_text(reply.body, "Code");
  PurgeFailure::Cause cause = cause_of_status(reply.status);
  if (code == "TooManyInvalidationsInProgress" || code.starts_with("Throttl")) {
    cause = PurgeFailure::Cause::kRateLimited;
  } else if (is_one_of(code,
                       "ExpiredToken IncompleteSignature InvalidClientTokenId RequestExpired")) {
    cause = PurgeFailure::Cause::kCredentials;
  }
  // A signature error goes on to quote the request, with its session token.
  const std::string text = xml_element_text(reply.body, "Message");
  std::string_view message = text;
  throw PurgeFailure(cause, reply, trimmed(code + " " + std::string(take_until(message, '\n'))));
}

// `request.url` is what follows the distribution's list of invalidations.
OutgoingRequest signed_for_cloudfront(const CdnAccount& account, OutgoingRequest request) {
  request.url.insert(0, account.url + "/2020-05-31/distribution/" + account.id + "/invalidation");
  request.aws_signing = {.region = "us-east-1",
                         .service = "cloudfront",
                         .access_key_id = account.access_key_id,
                         .secret_access_key = account.secret};
  if (!account.session_token.empty()) {
    request.headers.emplace_back("X-Amz-Security-Token", account.session_token);
  }
  return request;
}

// The reference is new each time: with an old one, CloudFront would purge nothing.
OutgoingRequest cloudfront_request(const CdnAccount& account, const PurgeBatch& batch) {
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
  return signed_for_cloudfront(account, {.method = "POST",
                                         .headers = {{"Content-Type", "application/xml"}},
                                         .body = std::move(body)});
}

std::string cloudfront_accept(const PurgeBatch& /*batch*/, const HttpReply& reply) {
  const std::string id = xml_element_text(reply.body, "Id");
  if (reply.status != 201 || id.empty()) throw_cloudfront_failure(reply);
  return xml_element_text(reply.body, "Status") == "Completed" ? "" : percent_encoded(id);
}

OutgoingRequest cloudfront_progress_request(const CdnAccount& account, const std::string& receipt) {
  return signed_for_cloudfront(account, {.url = "/" + receipt});
}

PurgeProgress cloudfront_progress(const HttpReply& reply) {
  if (xml_element_text(reply.body, "Code") == "NoSuchInvalidation") {
    return PurgeProgress::kUnknownReceipt;
  }
  if (reply.status != 200) throw_cloudfront_failure(reply);
  return xml_element_text(reply.body, "Status") == "Completed" ? PurgeProgress::kComplete
                                                               : PurgeProgress::kRunning;
}

}  // namespace

Vendor cloudfront_vendor() {
  xmlInitParser();  // It is not safe to leave to several workers at once.
  return {.kind = "cloudfront",
          .url = "https://cloudfront.amazonaws.com",
          .required = {"id", "access_key_id", "secret"},
          .optional = {"url", "session_token"},
          .batch = 150,
          .max_batch = 3000,
          .rate = "150/s",
          .purge_request = cloudfront_request,
          .accept = cloudfront_accept,
          .progress_request = cloudfront_progress_request,
          .progress = cloudfront_progress};
}

}  // namespace edgelink
