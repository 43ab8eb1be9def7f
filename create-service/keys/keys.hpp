#pragma once

#include "create-service/base/json_fwd.hpp"
#include "create-service/base/rate.hpp"
#include "create-service/keys/caller.hpp"
#include "create-service/store/postgres.hpp"

namespace edgelink {

struct ApiKey {
  Caller caller;
  Time created_at;
  std::optional<Time> revoked_at;
};

struct NewKey {
  ApiKey stored;
  std::string secret;  // "elk_<id>_<random>". Only its hash is stored.
};

// Throws a 400 Problem if it is empty, over 128 bytes, not printable, or "*", which means everyone.
void check_owner_name(std::string_view owner);

NewKey add_key(Database& database, const std::string& owner, bool admin, std::optional<Rate> rate);

// Empty if no key has this SHA-256, or it is revoked.
std::optional<Caller> find_caller(Database& database, std::string_view hash);

// Oldest first.
std::vector<ApiKey> list_keys(Database& database, const std::optional<std::string>& owner);

// Takes a key's id, or the key itself. Revoking twice changes nothing. Empty if there is none.
std::optional<ApiKey> revoke_key(Database& database, std::string_view id_or_secret);

// id, owner, admin and rate.
Json caller_json(const Caller& caller);

}  // namespace edgelink
