#include "create-service/links/link_json.hpp"

#include "common/link_record.hpp"
#include "create-service/base/json.hpp"
#include "create-service/links/link_fields.hpp"

namespace edgelink {

Json link_json(const Link& link, const Domains& domains) {
  Json json = Json::object();
  // Growing an ordered object copies its members; 28 leaves room for a caller's own.
  json.get_ref<Json::object_t&>().reserve(28);
  json["code"] = link.code;
  json["short_url"] = domains.short_url(link.key());
  json["url"] = link.url.empty() ? Json() : Json(link.url);
  json["domain"] = link.domain;
  json["owner"] = link.owner;
  json["state"] = state_name(link.state(current_time()));
  json["created_at"] = format_rfc3339(link.created_at);
  json["expires_at"] = json_or_null(link.expires_at);
  json["status"] = json_or_null(link.status);
  json["cdn_ttl"] = json_or_null(link.cdn_ttl);
  json["forward_query"] = link.forward_query;
  json["title"] = json_or_null(link.title);
  json["tags"] = link.tags;
  json["disabled_at"] = json_or_null(link.disabled_at);
  json["disabled_by"] = json_or_null(link.disabled_by);
  json["disabled_reason"] = json_or_null(link.disabled_reason);
  json["starts_at"] = json_or_null(link.starts_at);
  json["query_merge"] = link.replace_query ? "replace" : "append";
  json["rules"] = rules_json(link.rules);
  json["key_id"] = json_or_null(link.key_id);
  json["revision"] = link.revision;
  json["edited_at"] = json_or_null(link.edited_at);
  json["erased_at"] = json_or_null(link.erased_at);
  json["expired_url"] = json_or_null(link.expired_url);
  json["forward_path"] = link.forward_path;
  return json;
}

void read_link_fields(const JsonFields& fields, Link& link) {
  if (fields.has("url")) link.url = fields.required_text("url");
  if (fields.has("starts_at")) link.starts_at = fields.time("starts_at");
  if (fields.has("expires_at")) link.expires_at = fields.time("expires_at");
  if (fields.has("status")) link.status = fields.integer("status");
  if (fields.has("cdn_ttl")) link.cdn_ttl = fields.integer("cdn_ttl", 0, kMaxCdnTtl);
  if (fields.has("forward_query")) link.forward_query = fields.boolean("forward_query") == true;
  if (fields.has("forward_path")) link.forward_path = fields.boolean("forward_path") == true;
  if (fields.has("rules")) link.rules = rules_from_json(fields.json("rules"));
  if (fields.has("title")) link.title = fields.text("title");
  if (fields.has("tags")) link.tags = fields.text_list("tags").value_or(std::vector<std::string>());
  if (fields.has("expired_url")) link.expired_url = fields.text("expired_url");
  if (fields.has("query_merge"))
    link.replace_query = replaces_query(fields.text("query_merge").value_or("append"));
}

}  // namespace edgelink
