#include "create-service/links/link.hpp"

#include <algorithm>

#include "common/link_record.hpp"
#include "common/utf8.hpp"
#include "create-service/base/json.hpp"
#include "create-service/links/domains.hpp"
#include "create-service/store/sql_value.hpp"

namespace edgelink {
namespace {

bool is_storable(std::string_view text) {
  return is_utf8(text) && text.find('\0') == std::string_view::npos;
}

const char* free_text_fault(std::string_view text) {
  static_assert(kMaxTitleBytes == 1000 && kMaxReasonBytes == 1000);
  if (text.size() > kMaxTitleBytes) return "is longer than 1000 bytes";
  return is_storable(text) ? nullptr : "must be UTF-8 text without NUL characters";
}

}  // namespace

LinkState Link::state(Time now) const {
  if (disabled_at) return LinkState::kDisabled;
  if (url.empty() || (expires_at && *expires_at <= now)) return LinkState::kExpired;
  return LinkState::kActive;
}

Link link_from_row(const Row& row) {
  return {.domain = std::string(row.text(0)),
          .code = std::string(row.text(1)),
          .url = std::string(row.text(2)),
          .owner = std::string(row.text(3)),
          .created_at = row.time(4),
          .expires_at = row.optional_time(5),
          .disabled_at = row.optional_time(6),
          .disabled_by = row.optional_text(7),
          .disabled_reason = row.optional_text(8),
          .status = row.optional_integer(9),
          .cdn_ttl = row.optional_integer(10),
          .forward_query = row.boolean(11),
          .title = row.optional_text(12),
          .tags = row.text_list(13)};
}

std::string_view state_name(LinkState state) {
  if (state == LinkState::kActive) return "active";
  return state == LinkState::kDisabled ? "disabled" : "expired";
}

Json link_json(const Link& link, const Domains& domains) {
  Json json = Json::object();
  // Growing an ordered object copies its members; 20 leaves room for a caller's own.
  json.get_ref<Json::object_t&>().reserve(20);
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
  return json;
}

const char* title_fault(std::string_view title) {
  return free_text_fault(title);
}

const char* reason_fault(std::string_view reason) {
  return free_text_fault(reason);
}

const char* tags_fault(const std::vector<std::string>& tags) {
  if (tags.size() > kMaxTags) return "has more than 32 items";
  for (auto tag = tags.begin(); tag != tags.end(); ++tag) {
    if (tag->empty()) return "has an empty item";
    if (tag->size() > kMaxTagBytes) return "has an item longer than 100 bytes";
    if (!is_storable(*tag)) return "has an item that is not UTF-8 text without NUL characters";
    if (std::find(tags.begin(), tag, *tag) != tag) return "has the same item twice";
  }
  return nullptr;
}

const char* status_fault(std::int64_t status) {
  return is_redirect_status(status) ? nullptr : "must be 301, 302, 307 or 308";
}

const char* cdn_ttl_fault(std::int64_t seconds) {
  return seconds >= 0 && seconds <= kMaxCdnTtl ? nullptr : "must be from 0 to 31536000 seconds";
}

}  // namespace edgelink
