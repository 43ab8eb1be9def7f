#include "create-service/links/create/idempotency_keys.hpp"

#include <map>

#include "create-service/base/json.hpp"
#include "create-service/links/link_json.hpp"
#include "create-service/links/link_table.hpp"

namespace edgelink {
namespace {

// Sorted, so that instances cannot deadlock.
constexpr const char* kClaimKeys = R"(
INSERT INTO idempotency_keys AS held (owner, key, fingerprint, expires_at)
SELECT *, now() + $4::interval FROM unnest($1::text[], $2::text[], $3::text[]) ORDER BY 1, 2
ON CONFLICT (owner, key) DO UPDATE
SET fingerprint = excluded.fingerprint, expires_at = excluded.expires_at
WHERE held.expires_at <= trusted_now()
RETURNING owner, key)";

// This is an update of the claimed rows. Written as an insert, it leaves the planner no choice of
// how to find them, and so can be prepared.
constexpr const char* kStoreResults = R"(
INSERT INTO idempotency_keys (owner, key, reply_status, reply_body, fingerprint, expires_at)
SELECT *, '', now() FROM unnest($1::text[], $2::text[], $3::smallint[], $4::text[])
ON CONFLICT (owner, key) DO UPDATE
SET reply_status = excluded.reply_status, reply_body = excluded.reply_body)";

using KeyedBatches = std::vector<const CreateBatch*>;

Param key_array(const KeyedBatches& batches, std::string IdempotencyKey::* part) {
  return array_of(batches, [&](const CreateBatch* batch) { return (*batch->key).*part; });
}

const char* result_member(int status) {
  return status < 400 ? "link" : "problem";
}

// A refusal is stored whole. Of a link, only its key and what its history cannot tell.
Json stored_item(const NewLink& item) {
  if (const auto& problem = item.problem)
    return {{"code", problem->code}, {"detail", problem->what()}, {"field", problem->field}};
  const Link& link = item.link;
  return {{"domain", link.domain},
          {"code", link.code},
          {"state", state_name(link.state(current_time()))},
          {"revision", link.revision},
          {"edited_at", json_or_null(link.edited_at)}};
}

// A lone item is stored by itself, and its status beside it.
std::string stored_body(const CreateBatch* batch) {
  if (batch->links.size() == 1) return json_text(stored_item(batch->links[0]));
  Json results = Json::array();
  for (const NewLink& item : batch->links) {
    results.push_back(
        {{"status", item.status()}, {result_member(item.status()), stored_item(item)}});
  }
  return json_text({{"results", std::move(results)}});
}

Json stored_results(int status, Json body) {
  if (body.contains("results")) return std::move(body["results"]);
  return Json::array({{{"status", status}, {result_member(status), std::move(body)}}});
}

// Takes back, newest first, the edits since `since`, or all if the link was made by this request.
// An erasure has emptied the old values too, so it brings none back.
void undo_edits(Database& database, LinkKey key, std::optional<Time> since, Json& link) {
  database.connection().stream(
      R"(SELECT changes FROM link_history WHERE domain = $1 AND code = $2 AND changes IS NOT NULL
           AND done_at < $3 IS NOT TRUE ORDER BY id DESC)",
      {key.domain, key.code, since}, [&](const Row& row) {
        const Json changes = Json::parse(row.text(0));
        for (const auto& [name, change] : changes.get_ref<const Json::object_t&>()) {
          const Json old = change.value("old", Json());
          if (link.contains(name) && (!old.is_null() || !link[name].is_array())) link[name] = old;
        }
      });
}

}  // namespace

void IdempotencyKeys::claim(Transaction& transaction, std::vector<CreateBatch>& batches) const {
  std::map<std::pair<std::string_view, std::string_view>, CreateBatch*> by_key;
  KeyedBatches firsts;
  for (CreateBatch& batch : batches) {
    batch.is_retry = batch.key.has_value();
    if (batch.key && by_key.try_emplace({batch.key->owner, batch.key->key}, &batch).second)
      firsts.push_back(&batch);
  }
  if (firsts.empty()) return;
  transaction.defer(
      {kClaimKeys,
       {key_array(firsts, &IdempotencyKey::owner), key_array(firsts, &IdempotencyKey::key),
        key_array(firsts, &IdempotencyKey::fingerprint), lifetime},
       /*is_prepared=*/true});
  const Result claims = transaction.run({}).back();
  for (const Row claimed : claims) {
    by_key.at({claimed.text(0), claimed.text(1)})->is_retry = false;
  }
}

void IdempotencyKeys::store(Transaction& transaction, const std::vector<CreateBatch>& batches) {
  KeyedBatches claimed;
  for (const CreateBatch& batch : batches) {
    if (batch.key && !batch.is_retry) claimed.push_back(&batch);
  }
  if (claimed.empty()) return;
  transaction.defer(
      {kStoreResults,
       {key_array(claimed, &IdempotencyKey::owner), key_array(claimed, &IdempotencyKey::key),
        array_of(claimed, [](const CreateBatch* batch) { return batch->links[0].status(); }),
        array_of(claimed, stored_body)},
       /*is_prepared=*/true});
}

Json IdempotencyKeys::replay(const IdempotencyKey& key, const Caller& caller) const {
  const Result stored = database.query(R"(
      SELECT fingerprint, reply_status, reply_body, expires_at - $3::interval FROM idempotency_keys
      WHERE owner = $1 AND key = $2 AND expires_at > trusted_now())",
                                       {key.owner, key.key, lifetime});
  if (stored.empty()) return {};
  if (stored[0].text(0) != key.fingerprint) {
    throw Problem(422, "Idempotency-Key was already used with another body", "Idempotency-Key")
        .coded("idempotency_key_reused");
  }
  Json results =
      stored_results(static_cast<int>(stored[0].integer(1)), Json::parse(stored[0].text(2)));

  std::vector<LinkKey> keys;
  for (const Json& result : results) {
    if (!result.contains("link")) continue;
    keys.push_back({result["link"].at("domain").get_ref<const std::string&>(),
                    result["link"].at("code").get_ref<const std::string&>()});
  }
  std::map<LinkAddress, Link> links;
  for (const Row row : confirm_links(database, keys)) {
    const Link link = link_from_row(row);
    links[{link.domain, link.code}] = link;
  }

  for (Json& result : results) {
    if (!result.contains("link")) continue;
    const Json& stub = result["link"];
    Link link = links.at({stub["domain"], stub["code"]});
    link.disabled_at = link.erased_at = std::nullopt;
    link.disabled_by = link.disabled_reason = std::nullopt;
    const bool was_reused = result["status"] == 200;
    Json json = link_json(link, domains);
    if (stub.value("revision", 1) != link.revision) {
      undo_edits(database, link.key(), was_reused ? std::optional(stored[0].time(3)) : std::nullopt,
                 json);
    }
    json.update(stub);
    if (was_reused && !caller.has(Scope::kRead))
      json.update({{"title", nullptr}, {"tags", Json::array()}, {"key_id", nullptr}});
    result["link"] = std::move(json);
  }
  return results;
}

}  // namespace edgelink
