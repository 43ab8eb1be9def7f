#include "create-service/links/link_json.hpp"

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
  json["query_merge"] = query_merge_name(link.replace_query);
  json["rules"] = rules_json(link.rules);
  json["key_id"] = json_or_null(link.key_id);
  json["revision"] = link.revision;
  json["edited_at"] = json_or_null(link.edited_at);
  json["erased_at"] = json_or_null(link.erased_at);
  json["expired_url"] = json_or_null(link.expired_url);
  json["forward_path"] = link.forward_path;
  return json;
}

Json history_json(const std::vector<HistoryItem>& history) {
  Json json = Json::array();
  for (const HistoryItem& item : history) {
    json.push_back({{"action", item.action},
                    {"by", item.actor},
                    {"reason", json_or_null(item.reason)},
                    {"at", format_rfc3339(item.done_at)}});
    if (!item.changes.empty()) json.back()["changes"] = Json::parse(item.changes);
  }
  return json;
}

}  // namespace edgelink
