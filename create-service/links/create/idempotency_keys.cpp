#include "create-service/links/create/idempotency_keys.hpp"

#include <algorithm>

#include "create-service/base/json.hpp"
#include "create-service/postgres/pipelined_transaction.hpp"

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
             WHERE held.expires_at <= trusted_now())",
          {array_of(keys, &IdempotencyKey::owner), array_of(keys, &IdempotencyKey::key),
           array_of(keys, &IdempotencyKey::fingerprint), lifetime}};
}

Statement find_replies(const std::vector<IdempotencyKey>& keys) {
  return {R"(SELECT owner, key, fingerprint, reply_status, reply_body
             FROM idempotency_keys JOIN unnest($1::text[], $2::text[]) AS named (owner, key)
             USING (owner, key)
             WHERE reply_status IS NOT NULL AND expires_at > trusted_now())",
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

Statement insert_replies(const std::vector<StoredReply>& replies, Duration lifetime) {
  // In the order of claim_keys(), so that the two cannot deadlock.
  return {
      R"(INSERT INTO idempotency_keys (owner, key, fingerprint, reply_status, reply_body, expires_at)
             SELECT *, now() + $6::interval
             FROM unnest($1::text[], $2::text[], $3::text[], $4::smallint[], $5::text[])
             ORDER BY 1, 2)",
      {array_of(replies, [](const StoredReply& reply) { return reply.key.owner; }),
       array_of(replies, [](const StoredReply& reply) { return reply.key.key; }),
       array_of(replies, [](const StoredReply& reply) { return reply.key.fingerprint; }),
       array_of(replies, &StoredReply::status), array_of(replies, &StoredReply::body), lifetime},
      /*is_prepared=*/true};
}

std::int64_t drop_lapsed_idempotency_keys(Database& database, std::int64_t limit) {
  return database
      .query(R"(
      DELETE FROM idempotency_keys WHERE (owner, key) IN (
        SELECT owner, key FROM idempotency_keys WHERE expires_at <= trusted_now()
        ORDER BY expires_at LIMIT $1 FOR UPDATE SKIP LOCKED))",
             {limit})
      .affected();
}

void rewrite_replies(Database& database, const std::vector<std::string>& owners,
                     std::string_view text,
                     const std::function<std::string(std::string_view body)>& rewrite) {
  Connection connection = database.connection();
  connection.set_timeout(std::chrono::minutes(2));  // no index leads to a reply's text
  const Result keys = connection.query(
      "SELECT owner, key FROM idempotency_keys WHERE owner = ANY ($1::text[]) AND "
      "strpos(reply_body, $2) > 0",
      {owners, text});
  // One at a time, since a reply can be megabytes long. The lock keeps two rewrites of one reply
  // from undoing each other.
  for (const Row key : keys) {
    PipelinedTransaction transaction(connection, std::chrono::seconds(4));
    const Result found = transaction.run(
        {{"SELECT reply_body FROM idempotency_keys WHERE owner = $1 AND key = $2 FOR UPDATE",
          {key.text(0), key.text(1)}}});
    if (found.empty()) continue;
    transaction.commit(
        {{"UPDATE idempotency_keys SET reply_body = $3 WHERE owner = $1 AND key = $2",
          {key.text(0), key.text(1), rewrite(found[0].text(0))}}},
        std::chrono::seconds(4));
  }
}

}  // namespace edgelink
