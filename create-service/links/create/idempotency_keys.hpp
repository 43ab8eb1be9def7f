#pragma once

#include <cstddef>

#include "create-service/postgres/postgres.hpp"

namespace edgelink {

struct IdempotencyKey {
  std::string owner;
  std::string key;
  std::string fingerprint;  // of the body, whatever its spacing and the order of its members
};

// The front end's answer, kept word for word for retries. Only the front end reads it.
struct StoredReply {
  IdempotencyKey key;
  int status = 0;
  std::string body;
};

// Takes the keys that are new or have lapsed, waiting for any transaction that holds one. No key
// may be given twice.
Statement claim_keys(const std::vector<IdempotencyKey>& keys, Duration lifetime);

// Finds the keys that have a reply. Read its result with stored_replies().
Statement find_replies(const std::vector<IdempotencyKey>& keys);
std::vector<StoredReply> stored_replies(const Result& result);

// Must be in the transaction that claimed the keys.
Statement store_replies(const std::vector<StoredReply>& replies);

// Takes the keys and stores their replies at once, in place of the three statements above. A key
// that has a row, even a lapsed one, fails the transaction with a unique violation.
Statement insert_replies(const std::vector<StoredReply>& replies, Duration lifetime);

// Drops up to `limit` keys that have lapsed, and returns how many.
std::int64_t drop_lapsed_idempotency_keys(Database& database, std::int64_t limit);

// Passes through `rewrite` the stored replies of these owners that have `text` in them.
void rewrite_replies(Database& database, const std::vector<std::string>& owners,
                     std::string_view text,
                     const std::function<std::string(std::string_view body)>& rewrite);

}  // namespace edgelink
