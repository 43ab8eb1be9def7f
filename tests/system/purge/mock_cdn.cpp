#include "tests/system/purge/mock_cdn.hpp"

#include <openssl/hmac.h>
#include <openssl/sha.h>

#include <algorithm>
#include <utility>

#include "common/purge_tag.hpp"
#include "common/text.hpp"
#include "tests/harness/service.hpp"
#include "tests/harness/text.hpp"

namespace edgelink::test {
namespace {

const unsigned char* unsigned_bytes(const std::string& text) {
  return reinterpret_cast<const unsigned char*>(text.data());
}

std::string mock_hmac(const std::string& key, const std::string& text) {
  std::string digest(SHA256_DIGEST_LENGTH, '\0');
  HMAC(EVP_sha256(), key.data(), static_cast<int>(key.size()), unsigned_bytes(text), text.size(),
       reinterpret_cast<unsigned char*>(digest.data()), nullptr);
  return digest;
}

std::string mock_hash(const std::string& text) {
  std::string digest(SHA256_DIGEST_LENGTH, '\0');
  SHA256(unsigned_bytes(text), text.size(), reinterpret_cast<unsigned char*>(digest.data()));
  return to_hex(digest);
}

std::vector<std::string> texts_between(const std::string& text, const std::string& start,
                                       char end) {
  std::vector<std::string> found;
  for (std::size_t at = 0; (at = text.find(start, at)) != std::string::npos;) {
    at += start.size();
    found.push_back(text.substr(at, text.find(end, at) - at));
  }
  return found;
}

// Works the signature out again from what arrived, as AWS does.
bool is_signed_for_cloudfront(const Request& request) {
  const std::string time = request.header("X-Amz-Date");
  const std::string names = request.method == "POST"
                                ? "content-type;host;x-amz-date;x-amz-security-token"
                                : "host;x-amz-date;x-amz-security-token";
  std::string canonical = request.method + "\n" + request.path + "\n\n";
  for (std::string_view rest = names; !rest.empty();) {
    const std::string_view name = take_until(rest, ';');
    canonical.append(name).append(":" + request.header(name) + "\n");
  }
  canonical += "\n" + names + "\n" + mock_hash(request.body);
  const std::string scope = time.substr(0, 8) + "/us-east-1/cloudfront/aws4_request";
  std::string key = std::string("AWS4") + MockCdn::kSecret;
  for (std::string_view rest = scope; !rest.empty();) {
    key = mock_hmac(key, std::string(take_until(rest, '/')));
  }
  const std::string signature =
      mock_hmac(key, "AWS4-HMAC-SHA256\n" + time + "\n" + scope + "\n" + mock_hash(canonical));
  return time.size() == 16 && request.header("X-Amz-Security-Token") == "session/token=" &&
         request.header("Authorization") == "AWS4-HMAC-SHA256 Credential=KEYID/" + scope +
                                                ", SignedHeaders=" + names +
                                                ", Signature=" + to_hex(signature);
}

bool is_json_post(const Request& request, const std::string& path) {
  return request.method == "POST" && request.path == path &&
         request.header("Content-Type") == "application/json" && Json::accept(request.body);
}

Response mock_json(int status, const Json& body) {
  return {.status = status, .body = body.dump()};
}

}  // namespace

MockCdn::MockCdn(std::string kind)
    : kind_(std::move(kind)),
      server_([this](const Request& request) { return answer(request); }, localhost_certificate()) {
}

std::string MockCdn::settings(const std::string& secret) const {
  const bool signs = kind_ == "webhook" || kind_ == "cloudfront";
  std::string text = "[[cdn]]\nkind = '" + kind_ + "'\nca_file = '" + test_ca().ca_file() + "'\n" +
                     "url = '" + server_.url(kind_ == "webhook" ? "/hook" : "") + "'\n" +
                     (signs ? "secret" : "token") + " = '" + secret + "'\n";
  if (kind_ != "webhook") text += "id = '42'\n";
  if (kind_ == "cloudfront") text += "access_key_id = 'KEYID'\nsession_token = 'session/token='\n";
  return text;
}

void MockCdn::interrupt_with(const Response& response, std::size_t after_calls) {
  const std::lock_guard lock(mutex_);
  interruptions_[calls_.size() + after_calls].push_back(response);
}

void MockCdn::always_refuse(const std::string& code) {
  const std::lock_guard lock(mutex_);
  refused_tag_ = purge_tag_text({"", code});
}

std::vector<std::vector<std::string>> MockCdn::calls() const {
  const std::lock_guard lock(mutex_);
  return calls_;
}

std::size_t MockCdn::purges_of(const std::string& code, const std::string& domain) const {
  const std::lock_guard lock(mutex_);
  std::size_t count = 0;
  for (const Tags& tags : calls_) {
    count += std::count(tags.begin(), tags.end(), purge_tag_text({domain, code}));
  }
  return count;
}

Response MockCdn::answer(const Request& request) {
  const std::lock_guard lock(mutex_);
  Tags tags;
  Response response;
  if (auto& waiting = interruptions_[calls_.size()]; !waiting.empty()) {
    response = waiting.front();
    waiting.pop_front();
    ++refusals_;
    return response;
  }
  if (kind_ == "cloudflare") response = cloudflare(request, tags);
  if (kind_ == "fastly") response = fastly(request, tags);
  if (kind_ == "bunny") response = bunny(request, tags);
  if (kind_ == "webhook") response = webhook(request, tags);
  if (kind_ == "cloudfront") response = cloudfront(request, tags);
  if (response.status >= 300) {
    ++refusals_;
  } else if (!tags.empty()) {
    calls_.push_back(tags);
  }
  return response;
}

bool MockCdn::is_refused(const Tags& tags, std::size_t documented_limit) const {
  return tags.empty() || tags.size() > std::min(documented_limit, batch_limit.load()) ||
         std::count(tags.begin(), tags.end(), refused_tag_) != 0;
}

Response MockCdn::cloudflare(const Request& request, Tags& tags) const {
  const auto refusal = [](int status, int code) {
    return mock_json(status,
                     {{"success", false}, {"errors", {{{"code", code}, {"message", "No"}}}}});
  };
  if (request.header("Authorization") != std::string("Bearer ") + kSecret) {
    return refusal(401, 10000);
  }
  if (!is_json_post(request, "/client/v4/zones/42/purge_cache")) return refusal(404, 7003);
  tags = request.json().value("tags", Tags());
  if (request.json().size() != 1 || is_refused(tags, 100)) return refusal(400, 1015);
  return mock_json(200, {{"success", true}, {"errors", Json::array()}, {"result", {{"id", "42"}}}});
}

Response MockCdn::fastly(const Request& request, Tags& tags) const {
  if (request.header("Fastly-Key") != kSecret) {
    return mock_json(401,
                     {{"msg", "Invalid credentials"}, {"detail", request.header("Fastly-Key")}});
  }
  if (!is_json_post(request, "/service/42/purge")) return mock_json(404, {{"msg", "Not found"}});
  tags = request.json().value("surrogate_keys", Tags());
  if (is_refused(tags, 256)) return mock_json(400, {{"msg", "Bad request"}});
  Json ids;
  for (const std::string& tag : tags) {
    ids[tag] = "108-1";
  }
  if (!request.header("Fastly-Soft-Purge").empty()) tags.clear();  // It could still be served.
  return mock_json(200, ids);
}

Response MockCdn::bunny(const Request& request, Tags& tags) const {
  if (request.header("AccessKey") != kSecret) return mock_json(401, {{"Message", "Denied"}});
  if (!is_json_post(request, "/pullzone/42/purgeCache")) return {.status = 404};
  tags = {request.json().value("CacheTag", "")};
  return {.status = tags[0].empty() || is_refused(tags, 1) ? 400 : 204};
}

Response MockCdn::webhook(const Request& request, Tags& tags) const {
  const std::string signature = "sha256=" + to_hex(mock_hmac(kSecret, request.body));
  if (request.header("X-Edgelink-Signature") != signature) return {.status = 403};
  if (!is_json_post(request, "/hook")) return {.status = 404};
  tags = request.json().value("tags", Tags());
  if (request.json().value("urls", Tags()).size() != tags.size()) return {.status = 400};
  return {.status = is_refused(tags, 10'000) ? 400 : 202};
}

Response MockCdn::cloudfront(const Request& request, Tags& tags) {
  const auto refusal = [](int status, const std::string& code) {
    return Response{
        .status = status,
        .body = "<ErrorResponse><Error><Code>" + code + "</Code></Error></ErrorResponse>"};
  };
  const auto invalidation = [](int status, const std::string& progress) {
    return Response{
        .status = status,
        .body = "<Invalidation><Id>I1</Id><Status>" + progress + "</Status></Invalidation>"};
  };
  const std::string path = "/2020-05-31/distribution/42/invalidation";
  if (!is_signed_for_cloudfront(request)) return refusal(403, "SignatureDoesNotMatch");
  if (request.method == "GET" && request.path == path + "/I1") {
    return invalidation(200, completes ? "Completed" : "InProgress");
  }
  if (request.method != "POST" || request.path != path) return refusal(404, "NoSuchDistribution");

  const auto references = texts_between(request.body, "<CallerReference>", '<');
  tags = texts_between(request.body, "<Path>#", '<');
  if (references.size() != 1 ||
      !contains(request.body,
                "<InvalidationBatch "
                "xmlns=\"http://cloudfront.amazonaws.com/doc/2020-05-31/\"><Paths>")) {
    return refusal(400, "MalformedInput");
  }
  if (!contains(request.body, "<Quantity>" + std::to_string(tags.size()) + "</Quantity><Items>")) {
    return refusal(400, "InconsistentQuantities");
  }
  if (is_refused(tags, 150)) return refusal(413, "BatchTooLarge");
  if (!caller_references_.insert(references[0]).second) tags.clear();  // The old one is returned.
  return invalidation(201, "InProgress");
}

}  // namespace edgelink::test
