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

inline Problem unauthorised(const std::string& detail) {
  return {401, detail, "Authorization", {{"WWW-Authenticate", "Bearer realm=\"edgelink\""}}};
}

// Throws a 400 Problem if it is empty, over 128 bytes, not printable, or "*", which means everyone.
void check_owner_name(std::string_view owner);

// `rights` is all but the id. A key from another system may be `adopted`, so that its clients keep
// it. `allows_short` lets that be as short as YOURLS's, unless it is an admin's. Throws a Problem.
NewKey add_key(Database& database, Caller rights, const std::optional<std::string>& adopted = {},
               bool allows_short = false);

// Stores the rate, scopes, domains and expiry that `change` leaves in the key's rights.
ApiKey change_key(Database& database, std::string_view id,
                  const std::function<void(Caller&)>& change);

// Empty if no key has this SHA-256, or it is revoked or has expired. Notes that it was used.
std::optional<Caller> find_caller(Database& database, std::string_view hash);

// Oldest first, from the one after the id `after`.
std::vector<ApiKey> list_keys(Database& database, const std::optional<std::string>& owner,
                              const std::optional<std::string>& after = {},
                              std::optional<std::int64_t> limit = {});

// Throws a Problem if no key has this id. It takes no secret, or anyone could test guesses with it.
ApiKey find_key(Database& database, std::string_view id);

// For those who may manage keys, and may have only the leaked key itself.
std::string key_id_of(Database& database, std::string_view id_or_secret);

// Once it returns, the key makes no more links. Again, it changes nothing.
ApiKey revoke_key(Database& database, std::string_view id_or_secret);

// As the API and --json show them, without a secret.
Json caller_json(const Caller& caller);
Json key_json(const ApiKey& key);

}  // namespace edgelink
