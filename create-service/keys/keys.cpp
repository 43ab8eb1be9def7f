#include "create-service/keys/keys.hpp"

#include "common/text.hpp"
#include "create-service/base/crypto.hpp"
#include "create-service/base/json.hpp"
#include "create-service/base/printable.hpp"

namespace edgelink {
namespace {

constexpr std::size_t kKeyIdBytes = 10;
constexpr std::size_t kMaxKeyOwnerBytes = 128;
constexpr std::size_t kMaxKeyDomains = 1000;
// The stored hash is a plain SHA-256, which is safe only for a key that is too long to guess.
constexpr std::size_t kMinAdoptedKeyBytes = 32;
constexpr std::size_t kMinShortKeyBytes = 10;
constexpr std::size_t kMaxAdoptedKeyBytes = 256;

// A request must not wait for this write, nor for another instance that makes it.
constexpr const char* kNoteKeyUse = R"(
UPDATE api_keys SET last_used_at = now()
WHERE id = (SELECT id FROM api_keys WHERE id = $1 FOR NO KEY UPDATE SKIP LOCKED)
RETURNING last_used_at, set_config('synchronous_commit', 'off', true))";

ApiKey key_from(const Row& row) {
  Caller caller{.key_id = std::string(row.text("id")),
                .owner = std::string(row.text("owner")),
                .admin = row.boolean("admin"),
                .rate = parse_rate(row.text("rate")),
                .scopes = row.text_list("scopes"),
                .expires_at = row.optional_time("expires_at"),
                .last_used_at = row.optional_time("last_used_at")};
  if (!row.is_null("domains")) caller.domains = row.text_list("domains");
  return {std::move(caller), row.time("created_at"), row.optional_time("revoked_at")};
}

// Also puts the scopes in their usual order, each once.
void check_rights(Caller& rights, std::optional<Time> earlier_expiry) {
  for (const std::string& scope : rights.scopes) {
    if (std::ranges::find(kScopeNames, scope) == kScopeNames.end())
      throw bad_field("scopes", "may list only read, create, edit, disable and logs");
  }
  std::vector<std::string> scopes;
  for (const std::string_view name : kScopeNames) {
    if (std::ranges::find(rights.scopes, name) != rights.scopes.end()) scopes.emplace_back(name);
  }
  if (scopes.empty()) throw bad_field("scopes", "must list at least one");
  rights.scopes = std::move(scopes);
  if (rights.domains && (rights.domains->empty() || rights.domains->size() > kMaxKeyDomains)) {
    throw bad_field("domains", "must list 1 to 1000 domains, or be left out for all of them");
  }
  if (rights.expires_at && rights.expires_at != earlier_expiry &&
      *rights.expires_at <= current_time()) {
    throw bad_field("expires_at", "is in the past");
  }
}

void check_adopted_key(std::string_view key, bool may_be_short) {
  const std::size_t least = may_be_short ? kMinShortKeyBytes : kMinAdoptedKeyBytes;
  if (key.size() < least || key.size() > kMaxAdoptedKeyBytes ||
      std::ranges::any_of(key, [](char c) { return c <= ' ' || c > '~'; })) {
    throw bad_field("key", "must be " + std::to_string(least) +
                               " to 256 printable ASCII characters, without spaces");
  }
}

Problem no_such_key() {
  return not_found("there is no such key; `edgelink keys list` shows the ids");
}

std::optional<std::string> rate_column(const Caller& rights) {
  return rights.rate ? std::optional(format_rate(*rights.rate)) : std::nullopt;
}

}  // namespace

void check_owner_name(std::string_view owner) {
  if (owner.empty() || owner.size() > kMaxKeyOwnerBytes || trimmed(owner) != owner ||
      printable(owner) != owner) {
    throw bad_field("owner", "must be 1 to 128 bytes of printable text, with no space at its ends");
  }
  if (owner == "*") throw bad_field("owner", "cannot be *, which stands for every owner");
}

NewKey add_key(Database& database, Caller rights, const std::optional<std::string>& adopted,
               bool allows_short) {
  check_owner_name(rights.owner);
  check_rights(rights, std::nullopt);
  if (adopted) check_adopted_key(*adopted, allows_short && !rights.admin);
  const std::string id = random_text(kKeyIdBytes);
  const std::string secret = adopted.value_or("elk_" + id + "_" + random_text(32));
  const Result result =
      database.query(R"(
      INSERT INTO api_keys (id, hash, owner, admin, rate, scopes, domains, expires_at)
      VALUES ($1, $2, $3, $4, $5, $6, $7, $8) ON CONFLICT DO NOTHING RETURNING *)",
                     {id, Bytes{sha256(secret)}, rights.owner, rights.admin, rate_column(rights),
                      rights.scopes, rights.domains, rights.expires_at});
  if (result.empty()) throw conflict("this key has been added before", "key");
  return {key_from(result[0]), secret};
}

ApiKey change_key(Database& database, std::string_view id,
                  const std::function<void(Caller&)>& change) {
  const Caller before = find_key(database, key_id_of(database, id)).caller;
  Caller rights = before;
  change(rights);
  check_rights(rights, before.expires_at);
  // Only what was changed is written, so that two changes to one key do not undo each other.
  return key_from(database.query(
      R"(
      UPDATE api_keys SET rate = CASE WHEN $2 THEN $3 ELSE rate END,
                          scopes = CASE WHEN $4 THEN $5 ELSE scopes END,
                          domains = CASE WHEN $6 THEN $7 ELSE domains END,
                          expires_at = CASE WHEN $8 THEN $9 ELSE expires_at END
      WHERE id = $1 RETURNING *)",
      {before.key_id, rights.rate != before.rate, rate_column(rights),
       rights.scopes != before.scopes, rights.scopes, rights.domains != before.domains,
       rights.domains, rights.expires_at != before.expires_at, rights.expires_at})[0]);
}

std::optional<Caller> find_caller(Database& database, std::string_view hash) {
  const Result result = database.query(R"(
      SELECT *, last_used_at BETWEEN now() - interval '1 minute' AND now() IS TRUE AS is_noted
      FROM api_keys WHERE hash = $1 AND revoked_at IS NULL AND expires_at <= now() IS NOT TRUE)",
                                       {Bytes{hash}});
  if (result.empty()) return std::nullopt;
  Caller caller = key_from(result[0]).caller;
  if (result[0].boolean("is_noted")) return caller;
  for (const Row noted : database.query(kNoteKeyUse, {caller.key_id})) {
    caller.last_used_at = noted.time(0);
  }
  return caller;
}

std::vector<ApiKey> list_keys(Database& database, const std::optional<std::string>& owner,
                              const std::optional<std::string>& after,
                              std::optional<std::int64_t> limit) {
  std::vector<ApiKey> keys;
  for (const Row row : database.query(
           R"(
      SELECT * FROM api_keys WHERE ($1::text IS NULL OR owner = $1)
        AND ($2::text IS NULL OR (created_at, id) > (SELECT created_at, id FROM api_keys WHERE id = $2))
      ORDER BY created_at, id LIMIT $3)",
           {owner, after, limit})) {
    keys.push_back(key_from(row));
  }
  return keys;
}

ApiKey find_key(Database& database, std::string_view id) {
  const Result result =
      database.query("SELECT * FROM api_keys WHERE id = $1", {id.size() <= kKeyIdBytes ? id : ""});
  if (result.empty()) throw no_such_key();
  return key_from(result[0]);
}

// Only a hash is sent, since the server's log may keep a statement's values.
std::string key_id_of(Database& database, std::string_view id_or_secret) {
  const Result result =
      database.query("SELECT id FROM api_keys WHERE $1 IN (hash, sha256(convert_to(id, 'UTF8')))",
                     {Bytes{sha256(id_or_secret)}});
  if (result.empty()) throw no_such_key();
  return std::string(result[0].text(0));
}

ApiKey revoke_key(Database& database, std::string_view id_or_secret) {
  const std::string id = key_id_of(database, id_or_secret);
  // Instances remember a key for a second. The lock waits for the creates that are committing, and
  // later ones find the key revoked.
  return key_from(database.connection().batch(
      {{"SELECT pg_advisory_xact_lock(api_key_lock($1))", {id}},
       {"UPDATE api_keys SET revoked_at = coalesce(revoked_at, now()) WHERE id = $1 RETURNING *",
        {id}}})[1][0]);
}

Json caller_json(const Caller& caller) {
  return {{"id", caller.key_id},
          {"owner", caller.owner},
          {"admin", caller.admin},
          {"rate", json_or_null(rate_column(caller))},
          {"scopes", caller.scopes},
          {"domains", json_or_null(caller.domains)},
          {"expires_at", json_or_null(caller.expires_at)},
          {"last_used_at", json_or_null(caller.last_used_at)}};
}

Json key_json(const ApiKey& key) {
  Json json = caller_json(key.caller);
  json["created_at"] = format_rfc3339(key.created_at);
  json["revoked_at"] = json_or_null(key.revoked_at);
  return json;
}

}  // namespace edgelink
