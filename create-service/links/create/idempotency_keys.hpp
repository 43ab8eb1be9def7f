#pragma once

#include "create-service/keys/caller.hpp"
#include "create-service/links/create/new_link.hpp"
#include "create-service/links/domains/domains.hpp"

namespace edgelink {

struct IdempotencyKey {
  std::string owner;
  std::string key;
  std::string fingerprint;  // of the body, whatever its spacing and the order of its members
};

// Links that are asked for together, and later what became of them. They are written in one
// transaction, which other batches may share.
struct CreateBatch {
  std::vector<NewLink> links;
  std::optional<IdempotencyKey> key;  // with one, the batch is written at most once
  bool is_retry = false;              // its key was taken, so nothing was written
};

// Remembers what became of each link of a batch, so that a retry gets the first answer. It stores
// which link that was, and none of its targets or notes. So an erasure has nothing to find here.
struct IdempotencyKeys {
  Database& database;
  const Domains& domains;
  Duration lifetime;

  // Takes the keys that are new or have lapsed, waiting for any transaction that holds one. The
  // other batches become retries.
  void claim(Transaction& transaction, std::vector<CreateBatch>& batches) const;

  // Must be in the transaction that claimed the keys.
  static void store(Transaction& transaction, const std::vector<CreateBatch>& batches);

  // An array with each item's "status", and its "problem" or its "link" as that was then. Null if
  // the key is free. Throws a 422 Problem if it was used with another body.
  Json replay(const IdempotencyKey& key, const Caller& caller) const;
};

}  // namespace edgelink
