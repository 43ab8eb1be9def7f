#pragma once

#include <cstddef>
#include <optional>
#include <string>
#include <vector>

#include "create-service/api/request.hpp"
#include "create-service/store/postgres.hpp"

namespace edgelink {

inline constexpr std::size_t kMaxIdempotencyKeyBytes = 255;

struct IdempotencyKey {
  std::string owner;
  std::string key;
  std::string fingerprint;  // of the body, whatever its spacing and the order of its members
};

struct StoredReply {
  IdempotencyKey key;
  int status = 0;
  std::string body;
};

// Empty without the header. Throws a 400 Problem for a malformed one.
std::optional<IdempotencyKey> read_idempotency_key(const Request& request, const Json& body);

// Takes the keys that are new or have lapsed, waiting for any transaction that holds one. No key
// may be given twice.
Statement claim_keys(const std::vector<IdempotencyKey>& keys, Duration lifetime);

// Finds the keys that have a reply. Read its result with stored_replies().
Statement find_replies(const std::vector<IdempotencyKey>& keys);
std::vector<StoredReply> stored_replies(const Result& result);

// Must be in the transaction that claimed the keys.
Statement store_replies(const std::vector<StoredReply>& replies);

// The earlier reply again, or a 422 if the retry has another body.
Response replay(const StoredReply& earlier, const IdempotencyKey& retry);

}  // namespace edgelink
