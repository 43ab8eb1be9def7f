#include "create-service/links/idempotency.hpp"

#include <algorithm>
#include <map>
#include <string_view>

#include "common/text.hpp"
#include "create-service/base/crypto.hpp"
#include "create-service/base/json.hpp"
#include "create-service/links/array_of.hpp"
#include "create-service/links/create_order.hpp"

namespace edgelink {
namespace {

constexpr std::string_view kKeyHeader = "Idempotency-Key";

// The header is a structured-field string (RFC 8941), but many clients leave out the quotes.
std::string unquoted_key(std::string_view text) {
  if (!text.starts_with('"')) return std::string(text);
  std::string key;
  for (std::size_t i = 1; i < text.size(); ++i) {
    if (text[i] == '"') {
      if (i + 1 == text.size()) return key;
      break;
    }
    if (text[i] == '\\') {
      ++i;
      if (i == text.size() || (text[i] != '"' && text[i] != '\\')) break;
    }
    key += text[i];
  }
  throw bad_field(kKeyHeader, "starts with a quote but is not one quoted string");
}

void append_canonical(const Json& value, std::string& out) {
  if (value.is_object()) {
    std::map<std::string_view, const Json*> sorted;
    for (const auto& [name, member] : value.get_ref<const Json::object_t&>()) {
      sorted.emplace(name, &member);
    }
    out += '{';
    for (const auto& [name, member] : sorted) {
      out.append(std::to_string(name.size())).append(1, ':').append(name);
      append_canonical(*member, out);
    }
    out += '}';
  } else if (value.is_array()) {
    out += '[';
    for (const Json& item : value) {
      append_canonical(item, out);
    }
    out += ']';
  } else {
    out.append(json_text(value)).append(1, ',');
  }
}

}  // namespace

std::optional<IdempotencyKey> read_idempotency_key(const Request& request, const Json& body) {
  const auto header = request.header("idempotency-key");
  if (!header) return std::nullopt;
  std::string key = unquoted_key(trimmed(*header));
  if (key.empty() || key.size() > kMaxIdempotencyKeyBytes ||
      std::any_of(key.begin(), key.end(), [](char c) { return c < ' ' || c > '~'; })) {
    throw bad_field(kKeyHeader, "must be 1 to 255 printable ASCII characters");
  }
  std::string canonical;
  append_canonical(body, canonical);
  return IdempotencyKey{request.caller.owner, std::move(key), to_hex(sha256(canonical))};
}

Statement claim_keys(const std::vector<IdempotencyKey>& keys, Duration lifetime) {
  // Sorted, so that instances cannot deadlock. A key that is not taken is locked all the same,
  // which keeps cleanup away from it.
  return {R"(INSERT INTO idempotency_keys AS held (owner, key, fingerprint, expires_at)
             SELECT *, now() + $4::interval FROM unnest($1::text[], $2::text[], $3::text[])
             ORDER BY 1, 2
             ON CONFLICT (owner, key) DO UPDATE
             SET fingerprint = excluded.fingerprint, expires_at = excluded.expires_at,
                 reply_status = NULL, reply_body = NULL
             WHERE held.expires_at <= now())",
          {array_of(keys, &IdempotencyKey::owner), array_of(keys, &IdempotencyKey::key),
           array_of(keys, &IdempotencyKey::fingerprint), lifetime}};
}

Statement find_replies(const std::vector<IdempotencyKey>& keys) {
  return {R"(SELECT owner, key, fingerprint, reply_status, reply_body
             FROM idempotency_keys JOIN unnest($1::text[], $2::text[]) AS named (owner, key)
             USING (owner, key)
             WHERE reply_status IS NOT NULL AND expires_at > now())",
          {array_of(keys, &IdempotencyKey::owner), array_of(keys, &IdempotencyKey::key)}};
}

std::vector<StoredReply> stored_replies(const Result& result) {
  std::vector<StoredReply> replies;
  for (const Row& row : result) {
    replies.push_back(
        {.key = {std::string(row.text(0)), std::string(row.text(1)), std::string(row.text(2))},
         .status = static_cast<int>(row.integer(3)),
         .body = std::string(row.text(4))});
  }
  return replies;
}

Statement store_replies(const std::vector<StoredReply>& replies) {
  return {
      R"(UPDATE idempotency_keys AS held SET reply_status = given.status, reply_body = given.body
             FROM unnest($1::text[], $2::text[], $3::smallint[], $4::text[])
                  AS given (owner, key, status, body)
             WHERE held.owner = given.owner AND held.key = given.key)",
      {array_of(replies, [](const StoredReply& reply) { return reply.key.owner; }),
       array_of(replies, [](const StoredReply& reply) { return reply.key.key; }),
       array_of(replies, &StoredReply::status), array_of(replies, &StoredReply::body)}};
}

Response replay(const StoredReply& earlier, const IdempotencyKey& retry) {
  if (earlier.key.fingerprint != retry.fingerprint) {
    const Problem problem(422, "Idempotency-Key was already used with another body",
                          std::string(kKeyHeader));
    return create_response(problem.status, json_text(problem_json(problem)));
  }
  Response response = create_response(earlier.status, earlier.body);
  response.headers.emplace_back("Idempotent-Replayed", "true");
  return response;
}

}  // namespace edgelink
