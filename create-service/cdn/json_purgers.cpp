// The purge APIs that take JSON: Cloudflare, Fastly, Bunny and the webhook.

#include <algorithm>
#include <array>
#include <utility>

#include "common/text.hpp"
#include "create-service/base/crypto.hpp"
#include "create-service/base/json.hpp"
#include "create-service/base/problem.hpp"
#include "create-service/cdn/purger.hpp"

namespace edgelink {
namespace {

class JsonPurger : public Purger {
 public:
  explicit JsonPurger(PurgerAccount account) : account_(std::move(account)) {}

 protected:
  OutgoingRequest post(const std::string& path, const Json& body, HttpHeaders headers) const {
    headers.emplace_back("Content-Type", "application/json");
    headers.emplace_back("Accept", "application/json");
    return {.method = "POST",
            .url = account_.url + path,
            .headers = std::move(headers),
            .body = json_text(body)};
  }

  // Null for anything but JSON, such as a proxy's error page.
  static Json body_of(const HttpReply& reply) {
    try {
      return parse_json(reply.body);
    } catch (const Problem&) {
      return nullptr;
    }
  }

  static Json member(const Json& object, const std::string& name) {
    return object.contains(name) ? object[name] : Json();
  }

  static std::string text_member(const Json& object, const std::string& name) {
    const Json value = member(object, name);
    return value.is_string() ? value.get<std::string>() : "";
  }

  const PurgerAccount account_;
};

class CloudflarePurger final : public JsonPurger {
 public:
  using JsonPurger::JsonPurger;

  OutgoingRequest purge_request(const PurgeBatch& batch) const override {
    return post("/client/v4/zones/" + account_.id + "/purge_cache", {{"tags", batch.tags}},
                {{"Authorization", "Bearer " + account_.token}});
  }

  // It can say no with a 200, and reports a malformed token with a 400.
  std::string accept(const PurgeBatch&, const HttpReply& reply) const override {
    const Json body = body_of(reply);
    if (reply.is_success() && member(body, "success") == true) return {};
    const Json errors = member(body, "errors");
    const Json error = errors.is_array() && !errors.empty() ? errors.front() : Json();
    const Json code = member(error, "code");
    constexpr std::array kTokenCodes{6003, 6111, 9106, 9109, 10000};
    PurgeFailure::Cause cause = cause_of_status(reply.status);
    if (code == 1134 || code == 971) {
      cause = PurgeFailure::Cause::kRateLimited;
    } else if (cause != PurgeFailure::Cause::kRateLimited &&
               std::find(kTokenCodes.begin(), kTokenCodes.end(), code) != kTokenCodes.end()) {
      cause = PurgeFailure::Cause::kCredentials;
    } else if (reply.is_success() && !error.is_null()) {
      cause = PurgeFailure::Cause::kRefused;
    }
    throw PurgeFailure(cause, reply,
                       error.is_null() ? "the reply does not report success"
                                       : json_text(code) + " " + text_member(error, "message"));
  }
};

class FastlyPurger final : public JsonPurger {
 public:
  using JsonPurger::JsonPurger;

  // Never a soft purge, which would let the redirect be served stale.
  OutgoingRequest purge_request(const PurgeBatch& batch) const override {
    return post("/service/" + account_.id + "/purge", {{"surrogate_keys", batch.tags}},
                {{"Fastly-Key", account_.token}});
  }

  // Success maps each key to a purge's id.
  std::string accept(const PurgeBatch& batch, const HttpReply& reply) const override {
    const Json body = body_of(reply);
    if (!reply.is_success()) {
      throw PurgeFailure(cause_of_status(reply.status), reply,
                         trimmed(text_member(body, "msg") + " " + text_member(body, "detail")));
    }
    for (const std::string& tag : batch.tags) {
      if (!body.contains(tag)) {
        throw PurgeFailure(PurgeFailure::Cause::kRefused, reply, "the reply leaves out a key");
      }
    }
    return {};
  }
};

class BunnyPurger final : public JsonPurger {
 public:
  using JsonPurger::JsonPurger;

  // Without a tag, this call would empty the whole zone.
  OutgoingRequest purge_request(const PurgeBatch& batch) const override {
    if (batch.tags.size() != 1 || batch.tags.front().empty()) {
      throw std::logic_error("Bunny purges exactly one tag in a call");
    }
    return post("/pullzone/" + account_.id + "/purgeCache", {{"CacheTag", batch.tags.front()}},
                {{"AccessKey", account_.token}});
  }

  std::string accept(const PurgeBatch&, const HttpReply& reply) const override {
    if (reply.is_success()) return {};
    throw PurgeFailure(cause_of_status(reply.status), reply,
                       text_member(body_of(reply), "Message"));
  }
};

class WebhookPurger final : public JsonPurger {
 public:
  using JsonPurger::JsonPurger;

  OutgoingRequest purge_request(const PurgeBatch& batch) const override {
    OutgoingRequest request = post("", {{"urls", batch.urls}, {"tags", batch.tags}}, {});
    if (!account_.secret.empty()) {
      request.headers.emplace_back("X-Edgelink-Signature",
                                   "sha256=" + to_hex(hmac_sha256(account_.secret, request.body)));
    }
    return request;
  }

  std::string accept(const PurgeBatch&, const HttpReply& reply) const override {
    if (reply.is_success()) return {};
    throw PurgeFailure(cause_of_status(reply.status), reply, "");
  }
};

}  // namespace

std::unique_ptr<Purger> make_bunny_purger(PurgerAccount account) {
  return std::make_unique<BunnyPurger>(std::move(account));
}

std::unique_ptr<Purger> make_cloudflare_purger(PurgerAccount account) {
  return std::make_unique<CloudflarePurger>(std::move(account));
}

std::unique_ptr<Purger> make_fastly_purger(PurgerAccount account) {
  return std::make_unique<FastlyPurger>(std::move(account));
}

std::unique_ptr<Purger> make_webhook_purger(PurgerAccount account) {
  return std::make_unique<WebhookPurger>(std::move(account));
}

}  // namespace edgelink
