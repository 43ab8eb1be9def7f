#include "create-service/store/idempotency_keys.hpp"

#include <algorithm>

#include "create-service/base/json.hpp"

namespace edgelink {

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

std::int64_t drop_lapsed_idempotency_keys(Database& database, std::int64_t limit) {
  return database
      .query(R"(
      DELETE FROM idempotency_keys WHERE (owner, key) IN (
        SELECT owner, key FROM idempotency_keys WHERE expires_at <= now()
        ORDER BY expires_at LIMIT $1 FOR UPDATE SKIP LOCKED))",
             {limit})
      .affected();
}

}  // namespace edgelink
