#include "create-service/api/routes/routes.hpp"
#include "create-service/base/json.hpp"
#include "create-service/base/json_fields.hpp"
#include "create-service/keys/keys.hpp"

namespace edgelink {
namespace {

std::int64_t page_limit(const Request& request) {
  return request.query_integer("limit", 1, 1000).value_or(100);
}

Response describe_caller(const Request& request) {
  request.allow_query({});
  return json_response(caller_json(request.caller));
}

// A field that is absent stays as it is, and null puts back the default.
void read_rights(const JsonFields& fields, const Domains& domains, Caller& rights) {
  if (fields.has("rate")) {
    const auto text = fields.text("rate");
    rights.rate = parse_rate(text.value_or(""));
    if (text && !rights.rate)
      throw bad_field("rate", "must be a rate such as 100/h or 5/10s, or unlimited");
  }
  if (fields.has("scopes")) rights.scopes = fields.text_list("scopes").value_or(default_scopes());
  if (fields.has("domains")) {
    rights.domains = fields.text_list("domains");
    if (rights.domains) rights.domains = domains.configured_keys_of(*rights.domains);
  }
  if (fields.has("expires_at")) rights.expires_at = fields.time("expires_at");
}

// A key that expires must not be able to make itself, or a copy, last for ever.
void refuse_outlasting(const Caller& rights, const Caller& caller) {
  if (caller.expires_at && (!rights.expires_at || *rights.expires_at > *caller.expires_at)) {
    throw forbidden("a key that expires may make or change only keys that expire no later",
                    "expires_at");
  }
}

Response answer_keys(Database& database, const Request& request) {
  request.allow_query({"owner", "limit", "cursor"});
  const std::int64_t limit = page_limit(request);
  const std::vector<ApiKey> keys =
      list_keys(database, request.query_text("owner"), request.query_text("cursor"), limit);
  Json list = Json::array();
  for (const ApiKey& key : keys) {
    list.push_back(key_json(key));
  }
  return json_response(
      {{"keys", list},
       {"next_cursor", std::ssize(keys) == limit ? Json(keys.back().caller.key_id) : Json()}});
}

Response answer_owners(Database& database, const Request& request) {
  request.allow_query({"limit", "cursor"});
  const std::int64_t limit = page_limit(request);
  const std::vector<std::string> owners = link_owners(
      database, request.caller.domains, request.query_text("cursor").value_or(""), limit);
  return json_response(
      {{"owners", owners},
       {"next_cursor", std::ssize(owners) == limit ? Json(owners.back()) : Json()}});
}

Response answer_new_key(Database& database, const Domains& domains, const Request& request) {
  request.allow_query({});
  const Json body = parse_json(request.body);
  const JsonFields fields(body,
                          {"owner", "admin", "rate", "scopes", "domains", "expires_at", "key"});
  Caller rights{.owner = fields.required_text("owner"),
                .admin = fields.boolean("admin").value_or(false)};
  read_rights(fields, domains, rights);
  refuse_outlasting(rights, request.caller);
  const NewKey key = add_key(database, rights, fields.text("key"));
  Json json = key_json(key.stored);
  json["key"] = key.secret;
  return json_response(json, 201);
}

Response answer_key_change(Database& database, const Domains& domains, const Request& request) {
  request.allow_query({});
  const Json body = parse_json(request.body);
  const JsonFields fields(body, {"rate", "scopes", "domains", "expires_at"});
  return json_response(key_json(change_key(database, request.parameter("id"), [&](Caller& rights) {
    read_rights(fields, domains, rights);
    refuse_outlasting(rights, request.caller);
  })));
}

Response answer_revocation(Database& database, const Request& request) {
  request.allow_query({});
  revoke_key(database, request.parameter("id"));
  return {.status = 204};
}

Response answer_disable_made_by(Database& database, const Links& links, const Request& request) {
  const std::string id = key_id_of(database, request.parameter("id"));
  const auto [disabled, is_complete] =
      links.disable_made_by(id, request.caller, reason_in(request), {kMaxLinksPerRequest});
  return json_response({{"links", disabled}, {"complete", is_complete}});
}

}  // namespace

std::vector<Route> key_routes(Database& database, const Links& links, const Domains& domains) {
  return {
      {"GET", "/api/me", on_worker(describe_caller), Access::kAnyKey},
      {"GET", "/api/owners", on_worker(answer_owners, database), Access::kAdmin},
      {"GET", "/api/keys", on_worker(answer_keys, database), Access::kEveryRight},
      {"POST", "/api/keys", on_worker(answer_new_key, database, domains), Access::kEveryRight},
      {"PATCH", "/api/keys/{id}", on_worker(answer_key_change, database, domains),
       Access::kEveryRight},
      {"DELETE", "/api/keys/{id}", on_worker(answer_revocation, database), Access::kEveryRight,
       Lane::kTakedown},
      {"POST", "/api/keys/{id}/disable-links", on_worker(answer_disable_made_by, database, links),
       Access::kEveryRight, Lane::kTakedown}};
}

}  // namespace edgelink
