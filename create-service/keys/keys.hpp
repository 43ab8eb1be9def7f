#pragma once

#include "create-service/base/json_fwd.hpp"
#include "create-service/keys/caller.hpp"
#include "create-service/postgres/postgres.hpp"

namespace edgelink {

struct ApiKey {
  Caller caller;
  Time created_at;
  std::optional<Time> revoked_at;
};

struct NewKey {
  ApiKey stored;
  std::string secret;  // "elk_<id>_<random>", or the adopted one. Only its hash is stored.
};

// Throws a 400 Problem if it is empty, over 128 bytes, not printable, or "*", which means everyone.
void check_owner_name(std::string_view owner);

// `rights` is all but the id. A key from another system may be `adopted`, so that its clients keep
// it. Throws a Problem.
NewKey add_key(Database& database, Caller rights, const std::optional<std::string>& adopted = {});

// Stores the rate, scopes, domains and expiry that `change` leaves in the key's rights.
ApiKey change_key(Database& database, std::string_view id,
                  const std::function<void(Caller&)>& change);

// Empty if no key has this SHA-256, or it is revoked or has expired. Notes that it was used.
std::optional<Caller> find_caller(Database& database, std::string_view hash);

// Oldest first, from the one after the id `after`.
std::vector<ApiKey> list_keys(Database& database, const std::optional<std::string>& owner,
                              const std::optional<std::string>& after = {},
                              std::optional<std::int64_t> limit = {});

// Each takes a key's id, or the key itself, and throws a Problem if there is none.
ApiKey find_key(Database& database, std::string_view id_or_secret);
ApiKey revoke_key(Database& database, std::string_view id_or_secret);  // again, it changes nothing

// As the API and --json show them, without a secret.
Json caller_json(const Caller& caller);
Json key_json(const ApiKey& key);

}  // namespace edgelink
