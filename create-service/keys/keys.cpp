#include "create-service/keys/keys.hpp"

#include "common/text.hpp"
#include "create-service/base/crypto.hpp"
#include "create-service/base/json.hpp"
#include "create-service/base/printable.hpp"
#include "create-service/base/problem.hpp"

namespace edgelink {
namespace {

constexpr std::size_t kMaxKeyOwnerBytes = 128;

ApiKey key_from(const Row& row) {
  return {.caller = {.key_id = std::string(row.text("id")),
                     .owner = std::string(row.text("owner")),
                     .admin = row.boolean("admin"),
                     .rate = parse_rate(row.text("rate"))},
          .created_at = row.time("created_at"),
          .revoked_at = row.optional_time("revoked_at")};
}

}  // namespace

void check_owner_name(std::string_view owner) {
  if (owner.empty() || owner.size() > kMaxKeyOwnerBytes || trimmed(owner) != owner ||
      printable(owner) != owner) {
    throw bad_field("owner", "must be 1 to 128 bytes of printable text, with no space at its ends");
  }
  if (owner == "*") throw bad_field("owner", "cannot be *, which stands for every owner");
}

NewKey add_key(Database& database, const std::string& owner, bool admin, std::optional<Rate> rate) {
  check_owner_name(owner);
  const std::string id = random_text(10);
  const std::string secret = "elk_" + id + "_" + random_text(32);
  const Result result = database.query(
      "INSERT INTO api_keys (id, hash, owner, admin, rate) VALUES ($1, $2, $3, $4, $5) RETURNING *",
      {id, Bytes{sha256(secret)}, owner, admin,
       rate ? Param(format_rate(*rate)) : Param(std::nullopt)});
  return {key_from(result[0]), secret};
}

std::optional<Caller> find_caller(Database& database, std::string_view hash) {
  const Result result = database.query(
      "SELECT * FROM api_keys WHERE hash = $1 AND revoked_at IS NULL", {Bytes{hash}});
  if (result.empty()) return std::nullopt;
  return key_from(result[0]).caller;
}

std::vector<ApiKey> list_keys(Database& database, const std::optional<std::string>& owner) {
  std::vector<ApiKey> keys;
  for (const Row row : database.query(
           "SELECT * FROM api_keys WHERE $1::text IS NULL OR owner = $1 ORDER BY created_at, id",
           {owner})) {
    keys.push_back(key_from(row));
  }
  return keys;
}

std::optional<ApiKey> revoke_key(Database& database, std::string_view id_or_secret) {
  // A secret must not reach the server, whose log may keep it.
  const bool is_secret = id_or_secret.starts_with("elk_");
  const Result result = database.query(
      "UPDATE api_keys SET revoked_at = coalesce(revoked_at, now())"
      " WHERE id = $1 OR hash = $2 RETURNING *",
      {is_secret ? "" : id_or_secret, Bytes{sha256(id_or_secret)}});
  if (result.empty()) return std::nullopt;
  return key_from(result[0]);
}

Json caller_json(const Caller& caller) {
  return {{"id", caller.key_id},
          {"owner", caller.owner},
          {"admin", caller.admin},
          {"rate", caller.rate ? Json(format_rate(*caller.rate)) : Json()}};
}

}  // namespace edgelink
